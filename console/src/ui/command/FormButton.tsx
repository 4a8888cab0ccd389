// The one way to send a command that needs input: a button that opens a form.

import { Modal, Stack } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { type ReactNode, useState } from "react";

import type { Versioned } from "../../api/client";
import { refreshAll } from "../../api/queries";
import { Form, type FormProps } from "../form/Form";
import { Hint } from "../layout";
import { ActionButton, type ButtonProps, CommandButton } from "./CommandButton";
import { reportSuccess } from "./feedback";

type DialogProps<Body> = Omit<FormProps<Body>, "submitLabel"> & {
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

type EditButtonProps<Body> = ButtonProps &
  Omit<DialogProps<Body>, "initial" | "onSubmit"> & {
    load: () => Promise<Versioned<object>>;
    /** Gets the ETag of what the form was filled from. */
    onSubmit: (body: Body, ifMatch?: string) => Promise<unknown>;
  };

/** Fills its form with the resource as it is at the click, and sends only the form's fields. */
export function EditButton<Body>({
  load,
  onSubmit,
  ...props
}: EditButtonProps<Body>): ReactNode {
  const [loaded, setLoaded] = useState<Versioned<object>>();
  return (
    <>
      <CommandButton
        {...props}
        done={undefined}
        command={() => load().then(setLoaded)}
      />
      {loaded && (
        <FormDialog<Body>
          submitLabel="Save"
          done="Saved"
          {...props}
          initial={loaded.resource}
          onSubmit={(body) => onSubmit(body, loaded.etag)}
          onClose={() => setLoaded(undefined)}
        />
      )}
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
