// The feed as an integration reads it, a page at a time.

import { Group } from "@mantine/core";
import type { ReactNode } from "react";

import { useResource } from "../api/queries";
import type { Schemas } from "../api/types";
import { ActionButton } from "../ui/command/CommandButton";
import { FormButton } from "../ui/command/FormButton";
import { FoldedSection } from "../ui/FoldedSection";
import type { Field } from "../ui/form/field";
import { Hint } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { type Column, timeColumn } from "../ui/table/column";
import { DataTable } from "../ui/table/DataTable";
import { jsonColumn } from "../ui/table/jsonColumn";
import { setUrlState, useUrlState } from "../ui/url";

const FIELDS: Field[] = [
  { name: "after", label: "After the position" },
  { name: "types", label: "Types", help: "Such as task.*,alert.raised" },
];

const COLUMNS: Column<Schemas["FeedItem"]>[] = [
  { header: "Position", value: (item) => item.position },
  timeColumn("Time", (item) => item.time),
  { header: "Type", value: (item) => item.type },
  jsonColumn("Content", (item) => item.data),
];

export function Feed(): ReactNode {
  return (
    <FoldedSection title="Feed">
      <FeedPage />
    </FoldedSection>
  );
}

function FeedPage(): ReactNode {
  const [pickedPosition, setPosition] = useUrlState("after");
  const [types] = useUrlState("types");
  const after = pickedPosition || "0";
  const query = useResource("/feed", { after, types });

  return (
    <>
      <Group gap={6}>
        <Hint>What a WMS gets when it asks for all after {after}.</Hint>
        <FormButton<{ after?: string; types?: string }>
          label="Ask for other items"
          submitLabel="Show them"
          initial={{ after, types }}
          fields={FIELDS}
          onSubmit={(asked) =>
            setUrlState({ after: asked.after, types: asked.types })
          }
        />
        <ActionButton
          label="Read on"
          isDisabled={!query.data || String(query.data.position) === after}
          onClick={() => setPosition(String(query.data?.position))}
        />
      </Group>
      <Loaded query={query}>
        {({ items }) => (
          <DataTable
            name="items"
            rows={items}
            columns={COLUMNS}
            idOf={(item) => item.id}
            emptyText="This page has no item."
          />
        )}
      </Loaded>
    </>
  );
}
