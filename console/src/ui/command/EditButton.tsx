// A form that changes something which others may change too. It overwrites nobody's work.

import { type ReactNode, useState } from "react";

import type { Versioned } from "../../api/client";
import { ApiError } from "../../api/problem";
import { type Field, inputFor } from "../form/field";
import { type ButtonProps, CommandButton } from "./CommandButton";
import { type DialogProps, FormDialog } from "./FormButton";

type EditButtonProps<Body> = ButtonProps &
  Omit<DialogProps<Body>, "initial" | "onSubmit"> & {
    load: () => Promise<Versioned<object>>;
    onSubmit: (body: Body, ifMatch?: string) => Promise<unknown>;
  };

/** Fills its form with the resource as it is at the click. */
export function EditButton<Body extends object>({
  load,
  onSubmit,
  ...props
}: EditButtonProps<Body>): ReactNode {
  const [seen, setSeen] = useState<object>();

  async function open(): Promise<void> {
    setSeen((await load()).resource);
  }

  // A robot or a task changes all the time, so the ETag of what the user saw is soon out of date.
  // The current one stands in for it, if what the form is about is as it was.
  async function save(body: Body): Promise<void> {
    const { resource, etag } = await load();
    const isAsSeen = props.keepsOtherValues
      ? isEqual(resource, seen)
      : agreeOn(props.fields, resource, seen!);
    // An earlier try may have been saved, although its answer was lost.
    if (!isAsSeen && !agreeOn(props.fields, resource, body)) {
      throw new ApiError({ code: "stale" });
    }
    await onSubmit(body, etag);
  }

  return (
    <>
      <CommandButton {...props} done={undefined} command={open} />
      {seen && (
        <FormDialog<Body>
          submitLabel="Save"
          done="Saved"
          {...props}
          initial={seen}
          onSubmit={save}
          onClose={() => setSeen(undefined)}
        />
      )}
    </>
  );
}

function agreeOn(fields: Field[], one: object, other: object): boolean {
  return fields.every((field) =>
    isEqual(inputFor(field, one), inputFor(field, other)),
  );
}

function isEqual(one: unknown, other: unknown): boolean {
  return JSON.stringify(one) === JSON.stringify(other);
}
