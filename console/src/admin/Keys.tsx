// The keys of a service account.

import { Group } from "@mantine/core";
import type { ReactNode } from "react";

import { call } from "../api/client";
import type { Schemas } from "../api/types";
import { CommandButton } from "../ui/command/CommandButton";
import { showSecret } from "../ui/command/feedback";
import { FormButton } from "../ui/command/FormButton";
import type { Field } from "../ui/form/field";
import { type Column, actionsColumn, timeColumn } from "../ui/table/column";
import { ListTable } from "../ui/table/ListTable";

const FIELDS: Field[] = [
  { name: "name", label: "What it is for", isRequired: true },
  { name: "expiresAt", label: "It ends", kind: "time" },
];

export function Keys({ userId }: { userId: string }): ReactNode {
  const params = { id: userId };
  const columns: Column<Schemas["Key"]>[] = [
    { header: "Key", value: (key) => key.name },
    timeColumn("Created", (key) => key.createdAt),
    timeColumn("Last used", (key) => key.lastUsedAt),
    timeColumn("Ends", (key) => key.expiresAt),
    actionsColumn(({ keyId, name }) => (
      <CommandButton
        label="End it"
        question={`Whatever uses "${name}" is locked out at once.`}
        done="The key has ended"
        command={() =>
          call("delete", "/users/{id}/keys/{keyId}", {
            params: { ...params, keyId },
          })
        }
      />
    )),
  ];

  async function issue(body: Schemas["KeyRequest"]): Promise<void> {
    const { key } = await call("post", "/users/{id}/keys", { params, body });
    showSecret("The new key", key);
  }

  return (
    <>
      <ListTable
        name="keys"
        path="/users/{id}/keys"
        params={params}
        columns={columns}
        idOf={(key) => key.keyId}
        emptyText="It has no key yet."
      />
      <Group>
        <FormButton label="Issue a key" fields={FIELDS} onSubmit={issue} />
      </Group>
    </>
  );
}
