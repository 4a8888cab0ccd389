// Places an order.

import { useDisclosure } from "@mantine/hooks";
import type { ReactNode } from "react";

import { call } from "../api/client";
import type { Schemas } from "../api/types";
import { ActionButton } from "../ui/command/CommandButton";
import { FormDialog } from "../ui/command/FormButton";
import { TERM_FIELDS, useOrderFields } from "./orderFields";

export function NewTaskButton(): ReactNode {
  const [isOpen, dialog] = useDisclosure();
  return (
    <>
      <ActionButton
        label="New task"
        role="Operator"
        isPrimary
        onClick={dialog.open}
      />
      {isOpen && <NewTaskDialog onClose={dialog.close} />}
    </>
  );
}

/** Its choices are loaded only while it is open. */
function NewTaskDialog({ onClose }: { onClose: () => void }): ReactNode {
  const fields = [...useOrderFields(), ...TERM_FIELDS];
  return (
    <FormDialog<Schemas["TaskCreateRequest"]>
      label="New task"
      submitLabel="Queue it"
      done="The task is queued"
      fields={fields}
      onSubmit={(body) => call("post", "/tasks", { body })}
      onClose={onClose}
    />
  );
}
