// Starts and ends teaching, and shows the controls that move the robot to whoever drives it.

import { Group } from "@mantine/core";
import type { ReactNode } from "react";

import { call } from "../api/client";
import type { Schemas } from "../api/types";
import { useUser } from "../api/user";
import { CommandButton } from "../ui/command/CommandButton";
import { Hint, Section } from "../ui/layout";
import { Notice } from "../ui/Notice";
import { DriveButtons } from "./DriveButtons";
import { JogPad } from "./JogPad";
import { useJogControls } from "./useJogControls";

export function DriveSection({
  session,
}: {
  session: Schemas["TeachSession"];
}): ReactNode {
  const user = useUser();
  const params = { id: session.teachSessionId };

  if (session.status !== "RECORDING") {
    return (
      <Section
        title="Drive"
        actions={
          <CommandButton
            label="Start"
            isPrimary
            command={() =>
              call("post", "/teach/sessions/{id}/start", { params })
            }
          />
        }
      >
        <Hint>Start to put the robot into teach mode.</Hint>
      </Section>
    );
  }

  const endButton = (
    <CommandButton
      label="End teaching"
      done="The robot is released"
      command={() => call("post", "/teach/sessions/{id}/stop", { params })}
    />
  );
  if (session.owner && session.owner !== user.userId) {
    const driver = session.ownerName ?? "Another operator";
    return (
      <Section title="Drive" actions={endButton}>
        <Notice tone="warn">{driver} is driving.</Notice>
        <Group>
          <CommandButton
            label="Take over"
            question={`${driver} loses control of the robot.`}
            command={() =>
              call("post", "/teach/sessions/{id}/take-over", { params })
            }
          />
        </Group>
      </Section>
    );
  }

  return (
    <Section title="Drive" actions={endButton}>
      <Controls session={session} />
    </Section>
  );
}

function Controls({
  session,
}: {
  session: Schemas["TeachSession"];
}): ReactNode {
  const controls = useJogControls(session.teachSessionId);
  return (
    <>
      <JogPad controls={controls} />
      <DriveButtons session={session} send={controls.send} />
    </>
  );
}
