// A map's elements of one kind, so that each can be found by name and reached by keyboard.

import { type ReactNode, useMemo } from "react";

import { type ElementKind, elementOptions } from "../map/elements";
import type { MapLayout } from "../map/useMapLayout";
import { useMissionOptions } from "../missions/useMissionOptions";
import { FormButton } from "../ui/command/FormButton";
import { Section } from "../ui/layout";
import { type Option, Picker } from "../ui/Picker";
import { type Column, pickColumn } from "../ui/table/column";
import { DataTable } from "../ui/table/DataTable";
import { setUrlState, useUrlState } from "../ui/url";
import { fieldsOf } from "./elementFields";
import type { MapEdits } from "./useMapEdits";

const KINDS: { value: ElementKind; label: string }[] = [
  { value: "point", label: "Points" },
  { value: "node", label: "Nodes" },
  { value: "path", label: "Paths" },
  { value: "zone", label: "Zones" },
  { value: "device", label: "Devices" },
  { value: "level", label: "Levels" },
  { value: "anchor", label: "QR anchors" },
];

const COLUMNS: Column<Option>[] = [
  pickColumn(
    "Name",
    (element) => element.label,
    (element) => setUrlState({ selected: element.value }),
  ),
];

type ElementListProps = { layout: MapLayout; level?: string; edits?: MapEdits };

export function ElementList({
  layout,
  level,
  edits,
}: ElementListProps): ReactNode {
  const [pickedKind] = useUrlState("kind");
  const kind = (KINDS.find(({ value }) => value === pickedKind) ?? KINDS[0])
    .value;
  const elements = useMemo(() => elementOptions(layout, kind), [layout, kind]);
  const missions = useMissionOptions();

  const actions = (
    <>
      <Picker label="Kind" name="kind" options={KINDS} fallback={kind} />
      {edits && (
        <FormButton<Record<string, unknown>>
          label="Add"
          title={`New ${kind}`}
          initial={{ level, twoWay: true }}
          fields={fieldsOf(kind, layout, missions)}
          onSubmit={(body) =>
            edits.add(kind, body).then((selected) => setUrlState({ selected }))
          }
        />
      )}
    </>
  );
  return (
    <Section title="Elements" actions={actions}>
      <DataTable
        name="elements"
        rows={elements}
        columns={COLUMNS}
        idOf={(element) => element.value}
        emptyText="There are none."
      />
    </Section>
  );
}
