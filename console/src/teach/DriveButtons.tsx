// The controls of a teach session besides the jog pad.

import { Group } from "@mantine/core";
import { type ReactNode, useState } from "react";

import { call } from "../api/client";
import type { Schemas } from "../api/types";
import { useIsLive } from "../live/connection";
import { latestTelemetry } from "../live/telemetry";
import { useMissionOptions } from "../missions/useMissionOptions";
import { ActuatorButtons } from "../robots/ActuatorButtons";
import { FormButton } from "../ui/command/FormButton";
import type { Field } from "../ui/form/field";
import { optionsInWords } from "../ui/Picker";

type Control = Schemas["TeachControl"];

const POSE_FIELDS: Field[] = [
  { name: "x", label: "X (m)", kind: "number", isRequired: true },
  { name: "y", label: "Y (m)", kind: "number", isRequired: true },
  {
    name: "headingRad",
    label: "Heading (rad)",
    kind: "number",
    isRequired: true,
  },
];
const MODE_FIELDS: Field[] = [
  {
    name: "mode",
    label: "Mode",
    isRequired: true,
    options: optionsInWords(["TEACH", "MANUAL", "AUTO"]),
  },
];
const STEP_FIELDS: Field[] = [
  { name: "stepName", label: "Name of the step", isRequired: true },
];

type DriveButtonsProps = {
  session: Schemas["TeachSession"];
  send: (control: Control) => Promise<void>;
};

export function DriveButtons({ session, send }: DriveButtonsProps): ReactNode {
  const params = { id: session.teachSessionId };
  const isLive = useIsLive();
  const [lastCommandId, setLastCommandId] = useState<string>();
  const missionFields: Field[] = [
    {
      name: "missionId",
      label: "Mission",
      isRequired: true,
      options: useMissionOptions(),
    },
    { name: "arguments", label: "Arguments", kind: "json" },
  ];

  async function recordStep({ stepName }: { stepName: string }): Promise<void> {
    await call("post", "/teach/sessions/{id}/capture-step", {
      params,
      body: { stepName, commandCorrelationId: lastCommandId! },
    });
    setLastCommandId(undefined);
  }

  return (
    <Group gap={6}>
      <ActuatorButtons
        robotId={session.robotId}
        onAcknowledged={(ack) => setLastCommandId(ack.correlationId)}
      />
      <FormButton
        label="Record that as a step"
        submitLabel="Record"
        isDisabled={!lastCommandId}
        done="Recorded"
        explanation="This records the state that the last command to the grip or an axis has led to."
        fields={STEP_FIELDS}
        onSubmit={recordStep}
      />
      <FormButton<Control>
        label="Drive to a pose"
        submitLabel="Drive"
        isDisabled={!isLive}
        explanation="The robot drives straight there by itself, until it arrives or you stop it."
        initial={latestTelemetry(session.robotId)?.pose ?? {}}
        fields={POSE_FIELDS}
        onSubmit={(pose) => send({ ...pose, action: "goToPose" })}
      />
      <FormButton<Control>
        label="Try a mission"
        submitLabel="Run it"
        isDisabled={!isLive}
        explanation="The robot runs it from where it stands, until it ends or you stop it."
        fields={missionFields}
        onSubmit={(mission) => send({ ...mission, action: "replayMission" })}
      />
      <FormButton<Control>
        label="Set the mode"
        isDisabled={!isLive}
        done="The mode is set"
        fields={MODE_FIELDS}
        onSubmit={(mode) => send({ ...mode, action: "setMode" })}
      />
    </Group>
  );
}
