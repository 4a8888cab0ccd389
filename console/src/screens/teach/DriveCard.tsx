// Starts and ends teaching, and shows the controls that move the robot meanwhile.
import type { ReactNode } from "react";
import { call } from "../../api/client";
import { login } from "../../api/login";
import type { Schemas } from "../../api/types";
import { ActuatorCommands } from "../../robot/ActuatorCommands";
import { Card } from "../../ui/Card";
import { CommandButton } from "../../ui/CommandButton";
import { JogPad } from "./JogPad";

type DriveCardProps = { session: Schemas["TeachSession"] };

export function DriveCard({ session }: DriveCardProps): ReactNode {
  const isRecording = session.status === "RECORDING";

  async function toggleRecording(): Promise<void> {
    const path = isRecording
      ? "/teach/sessions/{id}/stop"
      : "/teach/sessions/{id}/start";
    await call("post", path, { params: { id: session.teachSessionId } });
  }

  async function takeOver(): Promise<void> {
    await call("post", "/teach/sessions/{id}/take-over", {
      params: { id: session.teachSessionId },
    });
  }

  const toggleButton = (
    <CommandButton primary={!isRecording} command={toggleRecording}>
      {isRecording ? "End teaching" : "Start"}
    </CommandButton>
  );
  if (isRecording && session.owner && session.owner !== login?.user.userId) {
    return (
      <Card title="Drive" toolbar={toggleButton}>
        <p>{session.ownerName ?? "Another operator"} is driving.</p>
        <CommandButton requiredRole="Operator" command={takeOver}>
          Take over
        </CommandButton>
      </Card>
    );
  }
  return (
    <Card title="Drive" toolbar={toggleButton}>
      {isRecording ? (
        <>
          <JogPad sessionId={session.teachSessionId} />
          <ActuatorCommands robotId={session.robotId} />
        </>
      ) : (
        <p className="empty">Start to put the robot into teach mode.</p>
      )}
    </Card>
  );
}
