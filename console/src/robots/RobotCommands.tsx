// What an operator can tell a robot directly, and how they take it out of work.

import { Group } from "@mantine/core";
import type { ReactNode } from "react";

import { call } from "../api/client";
import type { Schemas } from "../api/types";
import { CommandButton } from "../ui/command/CommandButton";
import { FormButton } from "../ui/command/FormButton";
import type { Field } from "../ui/form/field";
import { Section } from "../ui/layout";
import { optionsInWords } from "../ui/Picker";
import { ActuatorButtons } from "./ActuatorButtons";

const ACTION_FIELDS: Field[] = [
  { name: "actionType", label: "The maker's action", isRequired: true },
  { name: "parameters", label: "Parameters", kind: "json" },
];

function choice(name: string, label: string, codes: string[]): Field[] {
  return [{ name, label, isRequired: true, options: optionsInWords(codes) }];
}

export function RobotCommands({
  robot,
}: {
  robot: Schemas["Robot"];
}): ReactNode {
  const params = { id: robot.robotId };
  const forOperators = {
    role: "Operator",
    done: "The robot has taken it",
  } as const;

  return (
    <Section title="Commands">
      <Group gap={6}>
        <FormButton<Schemas["ModeCommand"]>
          label="Set mode"
          {...forOperators}
          fields={choice("mode", "Mode", ["AUTO", "IDLE", "MANUAL", "PAUSED"])}
          onSubmit={(body) =>
            call("post", "/robots/{id}/commands/mode", { params, body })
          }
        />
        <ActuatorButtons robotId={robot.robotId} />
        <FormButton<Schemas["ResetMotorCommand"]>
          label="Reset a motor"
          {...forOperators}
          fields={choice("motor", "Motor", [
            "move",
            "turn",
            "hoist",
            "telescope",
            "rotate",
            "grip",
          ])}
          onSubmit={(body) =>
            call("post", "/robots/{id}/commands/reset-motor-error", {
              params,
              body,
            })
          }
        />
        {robot.capabilities.supportsCamToggle && (
          <FormButton<Schemas["CamToggleCommand"]>
            label="Set the cam"
            {...forOperators}
            fields={choice("camSide", "Side", ["LEFT", "CENTER", "RIGHT"])}
            onSubmit={(body) =>
              call("post", "/robots/{id}/commands/cam-toggle", { params, body })
            }
          />
        )}
        {robot.vehicle && (
          <FormButton<Schemas["ActionCommand"]>
            label="Send an action"
            {...forOperators}
            fields={ACTION_FIELDS}
            onSubmit={(body) =>
              call("post", "/robots/{id}/commands/action", { params, body })
            }
          />
        )}
      </Group>
      <Group gap={6}>
        <FormButton<Schemas["RobotChanges"]>
          label="Change service"
          role="Operator"
          done="Saved"
          explanation="A draining robot finishes its task, and takes no other."
          initial={robot}
          fields={choice("service", "Service", [
            "IN_SERVICE",
            "DRAINING",
            "OUT_OF_SERVICE",
          ])}
          onSubmit={(body) => call("patch", "/robots/{id}", { params, body })}
        />
        {robot.load && (
          <CommandButton
            label="Take the load off"
            role="Operator"
            question="Has somebody taken the load off the robot? It will then get new work."
            done="It counts as empty"
            command={() => call("delete", "/robots/{id}/load", { params })}
          />
        )}
        {!robot.connected && !robot.isOffFloor && (
          <CommandButton
            label="Remove from the floor"
            role="Operator"
            question="Has it really been carried away? Other robots will drive through the place where it stood."
            done="Its place is free"
            command={() =>
              call("post", "/robots/{id}/remove-from-floor", { params })
            }
          />
        )}
      </Group>
    </Section>
  );
}
