// What several tables of robots show.

import type { Schemas } from "../api/types";
import { formatNumber } from "../ui/format";
import type { Column } from "../ui/table/column";

export const BATTERY_COLUMN: Column<Schemas["Robot"]> = {
  header: "Battery",
  value: (robot) => robot.battery,
  cell: (robot) => formatNumber(robot.battery, 0, "%"),
};
