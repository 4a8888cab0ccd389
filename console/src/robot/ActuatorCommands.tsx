// Controls that open and close a robot's grip, and send one of its axes to a position.
import type { ReactNode } from "react";
import { call } from "../api/client";
import { CommandButton } from "../ui/CommandButton";
import { Field } from "../ui/Field";
import { Form, type FormValues } from "../ui/Form";
import { Select } from "../ui/Select";

type Axis = "hoist" | "telescope" | "rotate";
const AXES: Axis[] = ["hoist", "telescope", "rotate"];

type ActuatorCommandsProps = { robotId: string };

export function ActuatorCommands({
  robotId,
}: ActuatorCommandsProps): ReactNode {
  async function setGrip(state: "OPEN" | "CLOSE"): Promise<void> {
    await call("post", "/robots/{id}/commands/grip", {
      params: { id: robotId },
      body: { state },
    });
  }

  async function moveAxis(values: FormValues): Promise<void> {
    const axis = values.axis as Axis;
    await call("post", `/robots/{id}/commands/${axis}`, {
      params: { id: robotId },
      body: { target: Number(values.target) },
    });
  }

  return (
    <Form requiredRole="Operator" submitLabel="Move" onSubmit={moveAxis}>
      <CommandButton command={() => setGrip("OPEN")}>Open grip</CommandButton>
      <CommandButton command={() => setGrip("CLOSE")}>Close grip</CommandButton>
      <Select label="Axis" name="axis" options={AXES} />
      <Field
        label="To (mm or °)"
        name="target"
        type="number"
        defaultValue={0}
      />
    </Form>
  );
}
