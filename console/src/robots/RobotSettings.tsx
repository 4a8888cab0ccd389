// A robot's limits and tuning, and whether it has taken them.

import { Group } from "@mantine/core";
import type { ReactNode } from "react";

import { call } from "../api/client";
import { useResource } from "../api/queries";
import type { Schemas } from "../api/types";
import { FormButton } from "../ui/command/FormButton";
import type { Field } from "../ui/form/field";
import { formatNumber } from "../ui/format";
import { Facts, Section } from "../ui/layout";
import { Notice } from "../ui/Notice";
import { optionsInWords } from "../ui/Picker";
import { Status } from "../ui/Status";

const MOTION_FIELDS: Field[] = [
  {
    name: "motionLimits/maxDriveSpeed",
    label: "Top speed (m/s)",
    kind: "number",
  },
  {
    name: "motionLimits/maxAcceleration",
    label: "Acceleration (m/s²)",
    kind: "number",
  },
  {
    name: "motionLimits/maxDeceleration",
    label: "Braking (m/s²)",
    kind: "number",
  },
];

const FEATURE_FIELDS: Field[] = [
  {
    name: "runtimeMode",
    label: "Runtime mode",
    help: "With none, it stays as it is.",
    options: optionsInWords(["LIVE", "SIM"]),
  },
  {
    name: "featureFlags/telescopeEnabled",
    label: "The telescope may be used",
    kind: "switch",
  },
];

const SETTINGS_FIELDS: Field[] = [
  ...rangeFields("hoist", "Mm", "mm"),
  ...rangeFields("telescope", "Mm", "mm"),
  ...rangeFields("rotate", "Deg", "°"),
  ...rangeFields("grip", "Mm", "mm"),
  { name: "motors", label: "Motor tuning", kind: "json" },
  { name: "ioConfig", label: "I/O configuration", kind: "json" },
];

const RESET_FIELDS: Field[] = [
  {
    name: "resetType",
    label: "Settings",
    isRequired: true,
    options: [
      { value: "MOTOR", label: "Motors" },
      { value: "IO", label: "I/O" },
    ],
  },
];

function rangeFields(axis: string, suffix: string, unit: string): Field[] {
  return [
    {
      name: `limits/${axis}/min${suffix}`,
      label: `Least ${axis} (${unit})`,
      kind: "number",
    },
    {
      name: `limits/${axis}/max${suffix}`,
      label: `Most ${axis} (${unit})`,
      kind: "number",
    },
  ];
}

export function RobotSettings({ robotId }: { robotId: string }): ReactNode {
  const params = { id: robotId };
  const config = useResource("/robots/{id}/config", params).data;
  const settings = useResource("/robots/{id}/settings", params).data;
  if (!config || !settings) {
    return null;
  }

  const facts = {
    "Top speed": formatNumber(config.motionLimits?.maxDriveSpeed, 2, " m/s"),
    Acceleration: formatNumber(
      config.motionLimits?.maxAcceleration,
      2,
      " m/s²",
    ),
    Braking: formatNumber(config.motionLimits?.maxDeceleration, 2, " m/s²"),
    "Most hoist": formatNumber(settings.limits?.hoist?.maxMm, 0, " mm"),
    "Most telescope": formatNumber(settings.limits?.telescope?.maxMm, 0, " mm"),
  };
  const forAdmins = {
    role: "Admin",
    submitLabel: "Send",
    done: "It is sent to the robot",
  } as const;
  const { limits, motors, ioConfig } = settings;

  return (
    <Section title="Settings" status={<Status state={settings.status} />}>
      {settings.error && <Notice tone="bad">{settings.error}</Notice>}
      <Facts facts={facts} />
      <Group gap={6}>
        <FormButton<Schemas["ConfigValues"]>
          label="Motion limits"
          {...forAdmins}
          initial={config}
          fields={MOTION_FIELDS}
          onSubmit={(body) =>
            call("put", "/robots/{id}/config", { params, body })
          }
        />
        <FormButton<Schemas["ConfigValues"]>
          label="Features"
          {...forAdmins}
          initial={{ featureFlags: config.featureFlags }}
          fields={FEATURE_FIELDS}
          onSubmit={(body) =>
            call("put", "/robots/{id}/config", { params, body })
          }
        />
        <FormButton<Schemas["SettingsChanges"]>
          label="Axes and tuning"
          {...forAdmins}
          initial={{ limits, motors, ioConfig }}
          keepsOtherValues
          fields={SETTINGS_FIELDS}
          onSubmit={(body) =>
            call("put", "/robots/{id}/settings", { params, body })
          }
        />
        <FormButton<Schemas["SettingsReset"]>
          label="Reset"
          {...forAdmins}
          explanation="The robot goes back to its own defaults."
          fields={RESET_FIELDS}
          onSubmit={(body) =>
            call("post", "/robots/{id}/settings/reset", { params, body })
          }
        />
      </Group>
    </Section>
  );
}
