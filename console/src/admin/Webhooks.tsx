// The systems that are told what happens.

import type { ReactNode } from "react";

import { call } from "../api/client";
import type { Schemas } from "../api/types";
import { CommandButton } from "../ui/command/CommandButton";
import { showSecret } from "../ui/command/feedback";
import { FormButton } from "../ui/command/FormButton";
import type { Field } from "../ui/form/field";
import { Section } from "../ui/layout";
import { type Column, actionsColumn, statusColumn } from "../ui/table/column";
import { ListTable } from "../ui/table/ListTable";

const FIELDS: Field[] = [
  { name: "url", label: "URL", isRequired: true },
  {
    name: "types",
    label: "Only these types",
    kind: "list",
    help: "Such as task.completed. With none, it gets all.",
  },
];

const COLUMNS: Column<Schemas["Webhook"]>[] = [
  { header: "URL", value: (webhook) => webhook.url },
  { header: "Types", value: (webhook) => webhook.types.join(", ") || "All" },
  statusColumn("Status", (webhook) => (webhook.failingSince ? "ERROR" : "OK")),
  { header: "Delivered up to", value: (webhook) => webhook.position },
  { header: "Last error", value: (webhook) => webhook.lastError },
  actionsColumn((webhook) => <WebhookButtons webhook={webhook} />),
];

export function Webhooks(): ReactNode {
  return (
    <Section
      title="Webhooks"
      actions={
        <FormButton
          label="Add a webhook"
          submitLabel="Add"
          isPrimary
          fields={FIELDS}
          onSubmit={addWebhook}
        />
      }
    >
      <ListTable
        name="webhooks"
        path="/webhooks"
        params={{ deleted: false }}
        columns={COLUMNS}
        idOf={(webhook) => webhook.webhookId}
        emptyText="No system is told yet."
      />
    </Section>
  );
}

async function addWebhook(body: Schemas["WebhookRequest"]): Promise<void> {
  const { secret } = await call("post", "/webhooks", { body });
  showSecret("The secret that signs its deliveries", secret ?? "");
}

function WebhookButtons({
  webhook,
}: {
  webhook: Schemas["Webhook"];
}): ReactNode {
  const params = { id: webhook.webhookId };
  return (
    <>
      <FormButton<Schemas["WebhookSeek"]>
        label="Move"
        done="It is moved"
        explanation="An earlier position delivers again, and a later one skips."
        initial={{ after: webhook.position }}
        fields={[
          {
            name: "after",
            label: "Go on after the position",
            kind: "number",
            isRequired: true,
          },
        ]}
        onSubmit={(body) =>
          call("post", "/webhooks/{id}/seek", { params, body })
        }
      />
      <CommandButton
        label="Delete"
        question={`${webhook.url} is told nothing more.`}
        done="It is deleted"
        command={() => call("delete", "/webhooks/{id}", { params })}
      />
    </>
  );
}
