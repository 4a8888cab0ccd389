// Sends the edits of a draft one after the other, and can undo and redo them.

import { useState } from "react";

import { callVersioned } from "../api/client";
import { queryClient } from "../api/queries";
import type { Schemas } from "../api/types";
import { type ElementKind, type MapElement, elementsOf } from "../map/elements";
import type { MapLayout } from "../map/useMapLayout";

/** The routes of all kinds are alike, so those of nodes stand for them in the types. */
type Collection = "/maps/{id}/nodes";
type Body = Record<string, unknown>;

const COLLECTIONS: Record<ElementKind, { path: string; idField: string }> = {
  node: { path: "nodes", idField: "nodeId" },
  path: { path: "paths", idField: "pathId" },
  point: { path: "points", idField: "pointId" },
  zone: { path: "zones", idField: "zoneId" },
  device: { path: "devices", idField: "deviceId" },
  level: { path: "levels", idField: "levelId" },
  anchor: { path: "qr-anchors", idField: "qrId" },
};

/** With no `before` an element is added, and with no `after` it is removed. */
type Change = { kind: ElementKind; id?: string; before?: Body; after?: Body };

export type MapEdits = {
  /** Gives the new element's id. */
  add: (kind: ElementKind, body: Body) => Promise<string>;
  replace: (element: MapElement, body: Body) => Promise<unknown>;
  /** A node takes its paths and its points with it. */
  remove: (element: MapElement) => Promise<unknown>;
  undo: () => Promise<void>;
  redo: () => Promise<void>;
  canUndo: boolean;
  canRedo: boolean;
};

/** What a request has to say to make this element. */
export function bodyOf({ kind, view }: MapElement): Body {
  const body: Body = { ...view };
  delete body.mapVersionId;
  delete body[COLLECTIONS[kind].idField];
  return body;
}

export function useMapEdits(layout: MapLayout): MapEdits {
  const [editor] = useState(() => new Editor());
  const [undoable, setUndoable] = useState<Change[][]>([]);
  const [redoable, setRedoable] = useState<Change[][]>([]);

  async function commit(changes: Change[]): Promise<string> {
    const made = await editor.apply(layout, changes);
    setUndoable((earlier) => [...earlier, made]);
    setRedoable([]);
    return made[0].id!;
  }

  async function undo(): Promise<void> {
    const last = undoable.at(-1) ?? [];
    await editor.apply(layout, last.map(oppositeOf).toReversed());
    setUndoable((edits) => edits.filter((edit) => edit !== last));
    setRedoable((edits) => [...edits, last]);
  }

  async function redo(): Promise<void> {
    const next = redoable.at(-1) ?? [];
    await editor.apply(layout, next);
    setRedoable((edits) => edits.filter((edit) => edit !== next));
    setUndoable((edits) => [...edits, next]);
  }

  function removalOf(element: MapElement): Change {
    return { kind: element.kind, id: element.id, before: bodyOf(element) };
  }

  return {
    add: (kind, after) => commit([{ kind, after }]),
    replace: (element, after) => commit([{ ...removalOf(element), after }]),
    remove: (element) =>
      commit([...dependentsOf(element, layout), element].map(removalOf)),
    undo,
    redo,
    canUndo: undoable.length > 0,
    canRedo: redoable.length > 0,
  };
}

function oppositeOf(change: Change): Change {
  return { ...change, before: change.after, after: change.before };
}

function dependentsOf({ id }: MapElement, layout: MapLayout): MapElement[] {
  return [...elementsOf(layout).values()].filter((other) => {
    const isItsPath =
      other.kind === "path" &&
      [other.view.fromNodeId, other.view.toNodeId].includes(id);
    return (
      isItsPath || (other.kind === "point" && other.view.attachedNodeId === id)
    );
  });
}

class Editor {
  private queue: Promise<unknown> = Promise.resolve();
  /** The map's ETag after the last edit from here, which the layout may not show yet. */
  private ownEtag?: string;
  /** An element whose removal is undone gets a new id. */
  private readonly newIds = new Map<string, string>();

  /** Gives the changes with the ids of their elements. */
  apply(layout: MapLayout, changes: Change[]): Promise<Change[]> {
    const applied = this.queue.then(() => this.sendAll(layout, changes));
    this.queue = applied.catch(() => {});
    return applied;
  }

  private async sendAll(
    layout: MapLayout,
    changes: Change[],
  ): Promise<Change[]> {
    const made: Change[] = [];
    try {
      for (const change of changes) {
        made.push({ ...change, id: await this.send(layout, change) });
      }
    } finally {
      void queryClient.invalidateQueries({ queryKey: ["/maps/{id}"] });
    }
    return made;
  }

  private async send(
    layout: MapLayout,
    { kind, id, before, after }: Change,
  ): Promise<string> {
    const { path, idField } = COLLECTIONS[kind];
    const collection = `/maps/{id}/${path}` as Collection;
    const request = {
      params: {
        id: layout.mapVersionId,
        elementId: before && this.currentId(id!),
      },
      ifMatch: laterOf(layout.etag, this.ownEtag),
    };

    if (!after) {
      this.ownEtag = (
        await callVersioned("delete", `${collection}/{elementId}`, request)
      ).etag;
      return id!;
    }
    const body = this.withCurrentIds(after) as Schemas["Node"];
    const { resource, etag } = before
      ? await callVersioned("put", `${collection}/{elementId}`, {
          ...request,
          body,
        })
      : await callVersioned("post", collection, { ...request, body });
    this.ownEtag = etag;

    const givenId = (resource as Body)[idField] as string;
    if (id && !before) {
      this.newIds.set(this.currentId(id), givenId);
    }
    return givenId;
  }

  private currentId(id: string): string {
    const newId = this.newIds.get(id);
    return newId ? this.currentId(newId) : id;
  }

  private withCurrentIds(body: Body): unknown {
    return JSON.parse(JSON.stringify(body), (_key, value) =>
      typeof value === "string" ? this.currentId(value) : value,
    );
  }
}

/** An ETag is the number of a map's events, in quotes. */
function laterOf(one = '"0"', other = '"0"'): string {
  return Number(JSON.parse(one)) > Number(JSON.parse(other)) ? one : other;
}
