// The one form. It shows each fault at its field, and keeps what was typed when a request fails.

import { Button, Group, SimpleGrid, Stack } from "@mantine/core";
import { useForm } from "@mantine/form";
import { type ReactNode, useState } from "react";

import { ApiError, asSentence } from "../../api/problem";
import { ignoreRepeatedClick } from "../command/feedback";
import { Notice } from "../Notice";
import { type Field, type Inputs, inputFor, valueOf, withValue } from "./field";
import { FieldInput } from "./FieldInput";

/** A form with more fields than this has two columns, where there is room. */
const FEW_FIELDS = 4;

export type FormProps<Body> = {
  fields: Field[];
  /** What the inputs begin with. */
  initial?: object;
  /** The body also has what `initial` has beside the fields. */
  keepsOtherValues?: boolean;
  submitLabel: string;
  onSubmit: (body: Body) => Promise<unknown> | void;
};

type Errors = Record<string, string>;

export function Form<Body>({
  fields,
  initial = {},
  keepsOtherValues,
  submitLabel,
  onSubmit,
}: FormProps<Body>): ReactNode {
  const [failure, setFailure] = useState("");
  const form = useForm<Inputs>({
    initialValues: Object.fromEntries(
      fields.map((field) => [field.name, inputFor(field, initial)]),
    ),
    onValuesChange: () => setFailure(""),
  });
  const shownFields = fields.filter(
    (field) => field.showsIf?.(form.values) ?? true,
  );

  async function submit(inputs: Inputs): Promise<void> {
    const errors: Errors = {};
    let body: Record<string, unknown> = keepsOtherValues ? { ...initial } : {};
    for (const field of shownFields) {
      try {
        body = withValue(body, field.name, valueOf(field, inputs[field.name]));
      } catch (error) {
        errors[field.name] = (error as Error).message;
      }
    }

    form.setErrors(errors);
    setFailure("");
    if (Object.keys(errors).length === 0) {
      await send(body as Body);
    }
  }

  async function send(body: Body): Promise<void> {
    try {
      await onSubmit(body);
    } catch (error) {
      const errors = errorsAtFields(error, shownFields);
      form.setErrors(errors);
      setFailure(
        Object.keys(errors).length > 0 ? "" : (error as Error).message,
      );
    }
  }

  return (
    <form onSubmit={form.onSubmit(submit)} noValidate>
      <Stack gap="sm">
        <SimpleGrid
          type="container"
          cols={{ base: 1, "30em": fields.length > FEW_FIELDS ? 2 : 1 }}
          spacing="sm"
        >
          {shownFields.map((field) => (
            <FieldInput key={field.name} field={field} form={form} />
          ))}
        </SimpleGrid>
        {failure && <Notice tone="bad">{failure}</Notice>}
        <Group justify="end">
          <Button
            type="submit"
            loading={form.submitting}
            onClickCapture={ignoreRepeatedClick}
          >
            {submitLabel}
          </Button>
        </Group>
      </Stack>
    </form>
  );
}

function errorsAtFields(error: unknown, fields: Field[]): Errors {
  const errors: Errors = {};
  for (const fault of error instanceof ApiError ? error.faults : []) {
    const field = fields.find(({ name }) =>
      `${fault.pointer}/`.startsWith(`/${name}/`),
    );
    if (field) {
      // The server calls a field by its key, and the user knows its label.
      const key = field.name.split("/").at(-1)!;
      const detail = fault.detail.startsWith(key)
        ? fault.detail.replace(key, "it")
        : fault.detail;
      errors[field.name] = asSentence(detail);
    }
  }
  return errors;
}
