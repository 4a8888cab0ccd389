// A robot's mode, what has stopped it, and a reset button for each motor that has an error.
import type { ReactNode } from "react";
import { call } from "../../api/client";
import type { Schemas } from "../../api/types";
import { CommandButton } from "../../ui/CommandButton";

type Motor = Schemas["ResetMotorCommand"]["motor"];

type RobotStatusProps = { robotId: string; state: Schemas["RobotState"] };

export function RobotStatus({ robotId, state }: RobotStatusProps): ReactNode {
  const isSafetyStopped = state.safetyStopReason !== "NONE";
  const failedMotors = state.motors.filter((motor) => motor.state === "ERROR");

  async function resetMotor(motor: string): Promise<void> {
    await call("post", "/robots/{id}/commands/reset-motor-error", {
      params: { id: robotId },
      body: { motor: motor as Motor },
    });
  }

  return (
    <div className="row">
      <span className="muted">
        Mode {state.mode}
        {isSafetyStopped && `, stopped by ${state.safetyStopReason}`}
      </span>
      {failedMotors.map(({ motor }) => (
        <CommandButton
          key={motor}
          requiredRole="Operator"
          command={() => resetMotor(motor)}
        >
          Reset {motor}
        </CommandButton>
      ))}
    </div>
  );
}
