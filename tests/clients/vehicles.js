// Runs virtual vehicles of vda-5050-lib, as they come.
// Arguments: the broker's URL, and a JSON list of {serialNumber, x, y, battery}.
import { AgvController, VirtualAgvAdapter } from "vda-5050-lib";

const [url, list] = process.argv.slice(2);
const broker = new URL(url);

for (const { serialNumber, x, y, battery } of JSON.parse(list)) {
  const vehicle = new AgvController(
    { manufacturer: "Lib", serialNumber },
    {
      interfaceName: "uagv",
      vdaVersion: "2.0.0",
      transport: {
        brokerUrl: `mqtt://${broker.host}`,
        username: broker.username || undefined,
        password: broker.password || undefined,
      },
    },
    { agvAdapterType: VirtualAgvAdapter },
    {
      initialPosition: { mapId: "Grid", x, y, theta: 0, lastNodeId: "0" },
      initialBatteryCharge: battery,
      // In hours.
      fullBatteryChargeTime: 0.003,
    },
  );
  await vehicle.start();
}
