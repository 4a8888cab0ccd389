// The form that sets a robot's speed and acceleration limits. A badge shows until the robot has
// applied them.
import type { ReactNode } from "react";
import { call } from "../../api/client";
import type { Schemas } from "../../api/types";
import { Badge } from "../../ui/Badge";
import { Field } from "../../ui/Field";
import { Form, type FormValues } from "../../ui/Form";

type MotionLimitsFormProps = {
  robotId: string;
  config: Schemas["RobotConfig"];
};

export function MotionLimitsForm({
  robotId,
  config,
}: MotionLimitsFormProps): ReactNode {
  const limits = config.motionLimits;

  async function applyLimits(values: FormValues): Promise<void> {
    const motionLimits = {
      maxDriveSpeed: Number(values.maxDriveSpeed),
      maxAcceleration: Number(values.maxAcceleration),
      maxDeceleration: Number(values.maxDeceleration),
    };
    await call("put", "/robots/{id}/config", {
      params: { id: robotId },
      body: { motionLimits },
    });
  }

  return (
    <Form requiredRole="Admin" submitLabel="Apply" onSubmit={applyLimits}>
      <Field
        label="Speed, m/s"
        name="maxDriveSpeed"
        type="number"
        defaultValue={limits?.maxDriveSpeed ?? ""}
      />
      <Field
        label="Accel., m/s²"
        name="maxAcceleration"
        type="number"
        defaultValue={limits?.maxAcceleration ?? ""}
      />
      <Field
        label="Braking, m/s²"
        name="maxDeceleration"
        type="number"
        defaultValue={limits?.maxDeceleration ?? ""}
      />
      {config.status !== "APPLIED" && <Badge>{config.status}</Badge>}
    </Form>
  );
}
