// Commands that move a robot's grip, or one of its axes.

import type { ReactNode } from "react";

import { call } from "../api/client";
import type { Schemas } from "../api/types";
import { useIsLive } from "../live/connection";
import { CommandButton } from "../ui/command/CommandButton";
import { FormButton } from "../ui/command/FormButton";
import type { Field } from "../ui/form/field";
import { optionsInWords } from "../ui/Picker";

type AxisMove = { axis: "hoist" | "telescope" | "rotate"; target: number };

const AXIS_FIELDS: Field[] = [
  {
    name: "axis",
    label: "Axis",
    isRequired: true,
    options: optionsInWords(["hoist", "telescope", "rotate"]),
  },
  { name: "target", label: "To (mm or °)", kind: "number", isRequired: true },
];

type ActuatorButtonsProps = {
  robotId: string;
  onAcknowledged?: (ack: Schemas["CommandAck"]) => void;
};

export function ActuatorButtons({
  robotId,
  onAcknowledged,
}: ActuatorButtonsProps): ReactNode {
  const params = { id: robotId };
  // On a stalled link, a command would move the robot whenever it got through.
  const isLive = useIsLive();

  async function setGrip(state: Schemas["GripState"]): Promise<void> {
    const ack = await call("post", "/robots/{id}/commands/grip", {
      params,
      body: { state },
    });
    onAcknowledged?.(ack);
  }

  async function moveAxis({ axis, target }: AxisMove): Promise<void> {
    const ack = await call("post", `/robots/{id}/commands/${axis}`, {
      params,
      body: { target },
    });
    onAcknowledged?.(ack);
  }

  return (
    <>
      <CommandButton
        label="Open grip"
        role="Operator"
        isDisabled={!isLive}
        done="The grip opens"
        command={() => setGrip("OPEN")}
      />
      <CommandButton
        label="Close grip"
        role="Operator"
        isDisabled={!isLive}
        done="The grip closes"
        command={() => setGrip("CLOSE")}
      />
      <FormButton
        label="Move an axis"
        role="Operator"
        isDisabled={!isLive}
        done="The axis moves"
        fields={AXIS_FIELDS}
        onSubmit={moveAxis}
      />
    </>
  );
}
