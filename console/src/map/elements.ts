// A map's elements of every kind, to find one by its id or by a click.

import type { Schemas } from "../api/types";
import { compareNames } from "../ui/format";
import type { Option } from "../ui/Picker";
import {
  type Position,
  distanceToLine,
  isInside,
  nearestWithin,
} from "./geometry";
import type { MapLayout } from "./useMapLayout";

type Views = {
  node: Schemas["NodeView"];
  path: Schemas["PathView"];
  point: Schemas["PointView"];
  zone: Schemas["ZoneView"];
  device: Schemas["DeviceView"];
  level: Schemas["LevelView"];
  anchor: Schemas["AnchorView"];
};

export type ElementKind = keyof Views;
export type MapElement = {
  [Kind in ElementKind]: {
    kind: Kind;
    id: string;
    name: string;
    view: Views[Kind];
  };
}[ElementKind];

const elementsByLayout = new WeakMap<MapLayout, Map<string, MapElement>>();

export function elementsOf(layout: MapLayout): Map<string, MapElement> {
  let elements = elementsByLayout.get(layout);
  if (!elements) {
    elements = new Map(
      listElements(layout).map((element) => [element.id, element]),
    );
    elementsByLayout.set(layout, elements);
  }
  return elements;
}

export function elementOptions(layout: MapLayout, kind: ElementKind): Option[] {
  const ofKind = [...elementsOf(layout).values()].filter(
    (element) => element.kind === kind,
  );
  const options = ofKind.map(({ id, name }) => ({ value: id, label: name }));
  return options.sort((one, other) => compareNames(one.label, other.label));
}

/** The small things come first, because they lie on top of the large ones. */
export function elementAt(
  layout: MapLayout,
  position: Position,
  radiusMeters: number,
): MapElement | undefined {
  const id =
    nearestWithin(layout.points, position, radiusMeters / 2)?.pointId ??
    nearestWithin(layout.nodes, position, radiusMeters)?.nodeId ??
    layout.paths.find(
      (path) => distanceToLine(position, path.points ?? []) < radiusMeters / 2,
    )?.pathId ??
    layout.zones.find((zone) => isInside(position, zone.polygon ?? []))?.zoneId;
  return elementsOf(layout).get(id ?? "");
}

function listElements(layout: MapLayout): MapElement[] {
  const nodeNames = new Map(
    layout.nodes.map((node) => [node.nodeId, node.name || placeOf(node)]),
  );

  function nameOfPath(path: Schemas["PathView"]): string {
    const arrow = path.twoWay ? "↔" : "→";
    return (
      path.name ||
      `${nodeNames.get(path.fromNodeId) ?? "?"} ${arrow} ${nodeNames.get(path.toNodeId) ?? "?"}`
    );
  }

  return [
    ...layout.nodes.map((view): MapElement => ({
      kind: "node",
      id: view.nodeId,
      name: view.name || placeOf(view),
      view,
    })),
    ...layout.paths.map((view): MapElement => ({
      kind: "path",
      id: view.pathId,
      name: nameOfPath(view),
      view,
    })),
    ...layout.points.map((view): MapElement => ({
      kind: "point",
      id: view.pointId,
      name: view.name || placeOf(view),
      view,
    })),
    ...layout.zones.map((view): MapElement => ({
      kind: "zone",
      id: view.zoneId,
      name: view.name,
      view,
    })),
    ...layout.devices.map((view): MapElement => ({
      kind: "device",
      id: view.deviceId,
      name: view.name,
      view,
    })),
    ...layout.levels.map((view): MapElement => ({
      kind: "level",
      id: view.levelId,
      name: view.name,
      view,
    })),
    ...layout.anchors.map((view): MapElement => ({
      kind: "anchor",
      id: view.qrId,
      name: view.qrCode,
      view,
    })),
  ];
}

function placeOf({ x, y }: Position): string {
  return `(${x.toFixed(1)}, ${y.toFixed(1)})`;
}
