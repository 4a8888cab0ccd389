// What the colours on a map mean.

import {
  ColorSwatch,
  Group,
  Text,
  useComputedColorScheme,
} from "@mantine/core";
import type { ReactNode } from "react";

import type { Schemas } from "../api/types";
import { stateInWords } from "../ui/Status";
import { ACTIVITY_COLOURS, PALETTES } from "./palette";

type LegendProps = { activities?: Schemas["RobotActivity"][] };

/** `activities` has one entry for each robot that is shown. */
export function Legend({ activities = [] }: LegendProps): ReactNode {
  const palette = PALETTES[useComputedColorScheme()];
  const entries: [string, string][] = [];
  for (const [activity, colour] of Object.entries(ACTIVITY_COLOURS)) {
    const count = activities.filter((other) => other === activity).length;
    if (count > 0) {
      entries.push([`${stateInWords(activity)} ${count}`, colour]);
    }
  }
  if (activities.length > 0) {
    entries.push(
      ["Load", palette.load],
      ["Route", palette.route],
      ["Granted", palette.grant],
    );
  }
  entries.push(
    ["Station", palette.point],
    ["Charger", palette.charger],
    ["Zone", palette.zone],
    ["Door or lift", palette.device],
    ["Closed", palette.closed],
  );

  return (
    <Group gap="2px 14px">
      {entries.map(([label, colour]) => (
        <Group key={label} gap={5}>
          <ColorSwatch color={colour} size={10} withShadow={false} />
          <Text size="xs">{label}</Text>
        </Group>
      ))}
    </Group>
  );
}
