// A proxy on loopback that can stall: it holds all bytes back, and closes nothing.

import { once } from "node:events";
import net from "node:net";

export async function openLink(serverUrl) {
  const { hostname, port } = new URL(serverUrl);
  let heldBack = null;

  function forward(from, to) {
    from.on("data", (bytes) =>
      heldBack ? heldBack.push(() => to.write(bytes)) : to.write(bytes),
    );
    from.on("close", () => to.destroy());
    from.on("error", () => to.destroy());
    from.unref();
  }

  const proxy = net.createServer((browser) => {
    const server = net.connect(Number(port), hostname);
    forward(browser, server);
    forward(server, browser);
  });
  await once(proxy.listen(0, "127.0.0.1").unref(), "listening");

  return {
    url: `http://127.0.0.1:${proxy.address().port}`,
    stall() {
      heldBack = [];
    },
    resume() {
      const writes = heldBack;
      heldBack = null;
      writes.forEach((write) => write());
    },
  };
}
