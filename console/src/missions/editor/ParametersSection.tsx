// The values that a mission leaves open.

import type { ReactNode } from "react";

import type { Schemas } from "../../api/types";
import { ActionButton } from "../../ui/command/CommandButton";
import { FormButton } from "../../ui/command/FormButton";
import type { Field } from "../../ui/form/field";
import { inWords } from "../../ui/format";
import { Section } from "../../ui/layout";
import { optionsInWords } from "../../ui/Picker";
import { type Column, actionsColumn } from "../../ui/table/column";
import { DataTable } from "../../ui/table/DataTable";
import { OPEN_VALUE } from "../parameters";

type Parameter = Schemas["MissionParameter"];

const FIELDS: Field[] = [
  { name: "name", label: "Name", isRequired: true },
  {
    name: "type",
    label: "Type",
    isRequired: true,
    options: optionsInWords(["NUMBER", "TEXT", "BOOLEAN", "POINT"]),
  },
  { name: "default", label: "Default", codec: OPEN_VALUE },
  {
    name: "min",
    label: "Least",
    kind: "number",
    showsIf: (inputs) => inputs.type === "NUMBER",
  },
  {
    name: "max",
    label: "Most",
    kind: "number",
    showsIf: (inputs) => inputs.type === "NUMBER",
  },
];

type ParametersSectionProps = {
  parameters: Parameter[];
  isEditable: boolean;
  onChange: (parameters: Parameter[]) => void;
};

export function ParametersSection({
  parameters,
  isEditable,
  onChange,
}: ParametersSectionProps): ReactNode {
  function buttonsOf(parameter: Parameter): ReactNode {
    const index = parameters.indexOf(parameter);
    return (
      <>
        <FormButton<Parameter>
          label="Edit"
          submitLabel="Apply"
          fields={FIELDS}
          initial={parameter}
          onSubmit={(edited) => onChange(parameters.with(index, edited))}
        />
        <ActionButton
          label="Remove"
          onClick={() => onChange(parameters.toSpliced(index, 1))}
        />
      </>
    );
  }

  const columns: Column<Parameter>[] = [
    { header: "Name", value: (parameter) => parameter.name },
    { header: "Type", value: (parameter) => inWords(parameter.type) },
    { header: "Default", value: (parameter) => parameter.default?.toString() },
    actionsColumn((parameter) => isEditable && buttonsOf(parameter)),
  ];
  const addButton = (
    <FormButton<Parameter>
      label="Add a parameter"
      submitLabel="Apply"
      fields={FIELDS}
      onSubmit={(added) => onChange([...parameters, added])}
    />
  );

  return (
    <Section title="Parameters" actions={isEditable && addButton}>
      <DataTable
        name="parameters"
        rows={parameters}
        columns={columns}
        idOf={(parameter) => parameters.indexOf(parameter)}
        emptyText="With parameters, one mission serves many stations and heights."
      />
    </Section>
  );
}
