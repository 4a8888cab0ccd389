// The one way to send a command that needs input: a button that opens a form.

import { Modal, Stack } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import type { ReactNode } from "react";

import { refreshAll } from "../../api/queries";
import { Form, type FormProps } from "../form/Form";
import { Hint } from "../layout";
import { ActionButton, type ButtonProps } from "./CommandButton";
import { reportSuccess } from "./feedback";

export type DialogProps<Body> = Omit<FormProps<Body>, "submitLabel"> & {
  title?: string;
  submitLabel?: string;
  explanation?: ReactNode;
};

export function FormButton<Body>(
  props: ButtonProps & DialogProps<Body>,
): ReactNode {
  const [isOpen, dialog] = useDisclosure();
  return (
    <>
      <ActionButton {...props} onClick={dialog.open} />
      {isOpen && <FormDialog {...props} onClose={dialog.close} />}
    </>
  );
}

type FormDialogProps<Body> = DialogProps<Body> & {
  label: string;
  done?: string;
  onClose: () => void;
};

export function FormDialog<Body>({
  label,
  title = label,
  submitLabel = label,
  explanation,
  done,
  onSubmit,
  onClose,
  ...form
}: FormDialogProps<Body>): ReactNode {
  async function submit(body: Body): Promise<void> {
    await onSubmit(body);
    if (done) {
      reportSuccess(done);
    }
    void refreshAll();
    onClose();
  }

  return (
    <Modal
      opened
      title={title}
      onClose={onClose}
      closeOnClickOutside={false}
      size="lg"
    >
      <Stack gap="sm">
        {explanation && <Hint>{explanation}</Hint>}
        <Form {...form} submitLabel={submitLabel} onSubmit={submit} />
      </Stack>
    </Modal>
  );
}
