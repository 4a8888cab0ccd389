// One version of a map. A draft can be drawn on, and a published one closed in places.

import { Group, SegmentedControl, Switch } from "@mantine/core";
import type { ReactNode } from "react";

import { asSentence } from "../api/problem";
import { useResource } from "../api/queries";
import type { Schemas } from "../api/types";
import { useHasRole } from "../api/user";
import { EventsSection } from "../history/EventTable";
import { elementsOf } from "../map/elements";
import { Legend } from "../map/Legend";
import { MapView } from "../map/MapView";
import { LevelPicker, useFloor } from "../map/useFloor";
import { useMapLayout } from "../map/useMapLayout";
import { mapLabel, stateOfMap } from "../map/useMaps";
import { ActionButton, CommandButton } from "../ui/command/CommandButton";
import { Hint, PageHeading, Section, Workspace } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Status } from "../ui/Status";
import { DataTable } from "../ui/table/DataTable";
import { ElementList } from "./ElementList";
import { ElementPanel } from "./ElementPanel";
import { PolicySection } from "./PolicySection";
import { type Drawing, TOOL_HINTS, type Tool, useDrawing } from "./useDrawing";
import { type MapEdits, useMapEdits } from "./useMapEdits";
import { VersionButtons } from "./VersionButtons";

type MapVersion = Schemas["MapVersion"];

export function MapScreen({ id }: { id: string }): ReactNode {
  return (
    <Loaded query={useResource("/maps/{id}", { id })}>
      {(map) => <MapEditor map={map} />}
    </Loaded>
  );
}

function MapEditor({ map }: { map: MapVersion }): ReactNode {
  const isEditable = useHasRole("Planner") && map.status === "DRAFT";
  const layout = useMapLayout(map.mapVersionId);
  const floor = useFloor(layout);
  const edits = useMapEdits(layout);
  const drawing = useDrawing(floor, edits, isEditable);
  const selected = elementsOf(layout).get(drawing.selectedId);

  const actions = (
    <>
      <LevelPicker floor={floor} />
      <VersionButtons map={map} etag={layout.etag} />
    </>
  );
  const main = (
    <>
      <PageHeading
        title={mapLabel(map)}
        status={<Status state={stateOfMap(map)} />}
        actions={actions}
      />
      {isEditable && <Toolbar drawing={drawing} edits={edits} />}
      <MapView
        floor={floor}
        selectedId={drawing.selectedId}
        waypoints={drawing.waypoints}
        onPick={drawing.pick}
        onGrab={drawing.grab}
      />
      <Legend />
    </>
  );

  return (
    <Workspace main={main}>
      {selected && (
        <ElementPanel
          key={selected.id}
          element={selected}
          layout={layout}
          edits={edits}
          isEditable={isEditable}
        />
      )}
      <ElementList
        layout={layout}
        level={floor.level?.name}
        edits={isEditable ? edits : undefined}
      />
      {Boolean(map.warnings?.length) && <Warnings warnings={map.warnings!} />}
      <PolicySection mapVersionId={map.mapVersionId} />
      <EventsSection path="/maps/{id}/events" id={map.mapVersionId} />
    </Workspace>
  );
}

function Toolbar({
  drawing,
  edits,
}: {
  drawing: Drawing;
  edits: MapEdits;
}): ReactNode {
  return (
    <>
      <Group gap="xs">
        <SegmentedControl
          size="xs"
          aria-label="Tool"
          data={Object.keys(TOOL_HINTS)}
          value={drawing.tool}
          onChange={(tool) => drawing.setTool(tool as Tool)}
        />
        <Switch
          size="xs"
          label="Snap to 0.5 m"
          checked={drawing.snaps}
          onChange={(event) => drawing.setSnaps(event.currentTarget.checked)}
        />
        <CommandButton
          label="Undo"
          isDisabled={!edits.canUndo}
          command={edits.undo}
        />
        <CommandButton
          label="Redo"
          isDisabled={!edits.canRedo}
          command={edits.redo}
        />
        {drawing.finishZone && (
          <ActionButton
            label="Finish the zone"
            isPrimary
            onClick={drawing.finishZone}
          />
        )}
      </Group>
      <Hint>{TOOL_HINTS[drawing.tool]}</Hint>
    </>
  );
}

function Warnings({ warnings }: { warnings: Schemas["Fault"][] }): ReactNode {
  return (
    <Section title="Warnings">
      <DataTable
        name="warnings"
        rows={warnings}
        columns={[
          { header: "Warning", value: (warning) => asSentence(warning.detail) },
        ]}
        idOf={(warning) => warnings.indexOf(warning)}
        emptyText=""
      />
    </Section>
  );
}
