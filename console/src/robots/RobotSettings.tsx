// A robot's limits and tuning, and whether it has taken them.

import { Group } from "@mantine/core";
import type { ReactNode } from "react";

import { type Versioned, call, callVersioned } from "../api/client";
import { useResource } from "../api/queries";
import type { Schemas } from "../api/types";
import { EditButton } from "../ui/command/EditButton";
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

  function loadConfig(): Promise<Versioned<Schemas["RobotConfig"]>> {
    return callVersioned("get", "/robots/{id}/config", { params });
  }

  /** The runtime mode is sent only if the user picks one. */
  async function loadFeatures(): Promise<Versioned<object>> {
    const { resource, etag } = await loadConfig();
    return { resource: { featureFlags: resource.featureFlags }, etag };
  }

  async function loadSettings(): Promise<Versioned<object>> {
    const { resource, etag } = await callVersioned(
      "get",
      "/robots/{id}/settings",
      { params },
    );
    const { limits, motors, ioConfig } = resource;
    return { resource: { limits, motors, ioConfig }, etag };
  }

  async function setConfig(
    body: Schemas["ConfigValues"],
    ifMatch?: string,
  ): Promise<void> {
    await call("put", "/robots/{id}/config", { params, body, ifMatch });
  }

  return (
    <Section title="Settings" status={<Status state={settings.status} />}>
      {settings.error && <Notice tone="bad">{settings.error}</Notice>}
      <Facts facts={facts} />
      <Group gap={6}>
        <EditButton
          label="Motion limits"
          {...forAdmins}
          load={loadConfig}
          fields={MOTION_FIELDS}
          onSubmit={setConfig}
        />
        <EditButton
          label="Features"
          {...forAdmins}
          load={loadFeatures}
          fields={FEATURE_FIELDS}
          onSubmit={setConfig}
        />
        <EditButton<Schemas["SettingsChanges"]>
          label="Axes and tuning"
          {...forAdmins}
          load={loadSettings}
          keepsOtherValues
          fields={SETTINGS_FIELDS}
          onSubmit={(body, ifMatch) =>
            call("put", "/robots/{id}/settings", { params, body, ifMatch })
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
