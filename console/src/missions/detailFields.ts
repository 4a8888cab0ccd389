// What describes a mission, besides its steps.

import type { Field } from "../ui/form/field";

export const DETAIL_FIELDS: Field[] = [
  { name: "name", label: "Name", isRequired: true },
  { name: "description", label: "Description", whenEmpty: null },
];
