// People and service accounts.

import type { ReactNode } from "react";

import { call } from "../api/client";
import { useResource } from "../api/queries";
import type { Schemas } from "../api/types";
import { FormButton } from "../ui/command/FormButton";
import type { Field } from "../ui/form/field";
import { inWords } from "../ui/format";
import { Section } from "../ui/layout";
import { optionsInWords } from "../ui/Picker";
import { type Column, statusColumn, pickColumn } from "../ui/table/column";
import { ListTable } from "../ui/table/ListTable";
import { setUrlState, useUrlState } from "../ui/url";
import {
  PASSWORD_FIELD,
  ROLE_FIELD,
  UserPanel,
  accessInWords,
  stateOfUser,
} from "./UserPanel";

const NEW_USER_FIELDS: Field[] = [
  { name: "username", label: "Username", isRequired: true },
  { name: "displayName", label: "Display name" },
  {
    name: "kind",
    label: "Kind",
    isRequired: true,
    options: optionsInWords(["PERSON", "SERVICE"]),
  },
  ROLE_FIELD,
  { ...PASSWORD_FIELD, showsIf: (inputs) => inputs.kind === "PERSON" },
];

const COLUMNS: Column<Schemas["User"]>[] = [
  pickColumn(
    "Username",
    (user) => user.username,
    (user) => setUrlState({ user: user.userId }),
  ),
  { header: "Name", value: (user) => user.displayName },
  { header: "Kind", value: (user) => inWords(user.kind) },
  { header: "Role", value: (user) => user.roles.join(", ") },
  { header: "Robots", value: accessInWords },
  statusColumn("Status", stateOfUser),
];

export function Users(): ReactNode {
  const [userId, select] = useUrlState("user");
  const user = useResource("/users/{id}", userId ? { id: userId } : null).data;

  async function addUser(body: Schemas["NewUser"]): Promise<void> {
    select((await call("post", "/users", { body })).userId);
  }

  return (
    <>
      {user && <UserPanel key={userId} user={user} />}
      <Section
        title="Users"
        actions={
          <FormButton
            label="Add a user"
            submitLabel="Add"
            isPrimary
            initial={{ kind: "PERSON" }}
            fields={NEW_USER_FIELDS}
            onSubmit={addUser}
          />
        }
      >
        <ListTable
          name="users"
          path="/users"
          columns={COLUMNS}
          idOf={(row) => row.userId}
          emptyText=""
        />
      </Section>
    </>
  );
}
