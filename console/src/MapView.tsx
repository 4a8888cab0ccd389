// A map on a canvas, with pan and zoom. The layout is drawn once for each view, and robots on a canvas above it.
import { useEffect, useMemo, useRef } from "react";
import { type Schemas, useAll } from "./api";

export type Spot = { x: number; y: number };
export type Marker = Spot & { id: string; headingRad: number; dim?: boolean };
type Layout = {
  nodes: Schemas["NodeView"][];
  paths: Schemas["PathView"][];
  points: Schemas["PointView"][];
};
type Props = {
  layout: Layout;
  markers?: () => Marker[];
  routes?: Spot[][];
  held?: (string | null | undefined)[];
  selected?: string;
  onPick?: (spot: Spot, reach: number) => void;
};

export function useLayout(id: string | null | undefined): Layout {
  const params = id ? { id } : null;
  const [nodes, paths, points] = [
    useAll("/maps/{id}/nodes", params).data,
    useAll("/maps/{id}/paths", params).data,
    useAll("/maps/{id}/points", params).data,
  ];
  return useMemo(
    () => ({ nodes: nodes ?? [], paths: paths ?? [], points: points ?? [] }),
    [nodes, paths, points],
  );
}

export function nearest<T extends Spot>(
  candidates: T[],
  to: Spot,
  reach: number,
): T | undefined {
  const distance = (spot: Spot) => Math.hypot(spot.x - to.x, spot.y - to.y);
  return candidates
    .filter((spot) => distance(spot) < reach)
    .sort((a, b) => distance(a) - distance(b))[0];
}

function fit(spots: Spot[], width: number, height: number) {
  const span = (axis: keyof Spot) =>
    spots.reduce(
      ([low, high], spot) => [
        Math.min(low, spot[axis]),
        Math.max(high, spot[axis]),
      ],
      [spots[0]?.[axis] ?? 0, spots[0]?.[axis] ?? 0],
    );
  const [[left, right], [bottom, top]] = [span("x"), span("y")];
  return {
    x: (left + right) / 2,
    y: (bottom + top) / 2,
    scale: Math.min(
      60,
      (width - 90) / (right - left + 1),
      (height - 70) / (top - bottom + 1),
    ),
  };
}

/** Poses come a few times a second. A marker glides to each within about that time, and jumps if it is far. */
function glider(): (markers: Marker[], time: number) => Marker[] {
  let [shown, shownAt] = [new Map<string, Marker>(), 0];
  return (markers, time) => {
    const share = 1 - Math.exp(Math.min(0, shownAt - time) / 100);
    const moved = markers.map((to) => {
      const from = shown.get(to.id);
      if (!from || Math.hypot(to.x - from.x, to.y - from.y) > 2) return to;
      return {
        ...to,
        x: from.x + (to.x - from.x) * share,
        y: from.y + (to.y - from.y) * share,
      };
    });
    [shown, shownAt] = [
      new Map(moved.map((marker) => [marker.id, marker])),
      time,
    ];
    return moved;
  };
}

export function MapView(props: Props) {
  const [floor, canvas] = [
    useRef<HTMLCanvasElement>(null),
    useRef<HTMLCanvasElement>(null),
  ];
  const latest = useRef(props);
  const view = useRef({
    x: 0,
    y: 0,
    scale: 40,
    touched: false,
    fitted: "",
    dragged: 0,
  });
  latest.current = props;

  useEffect(() => {
    const [front, back] = [canvas.current!, floor.current!];
    let [frame, drawn]: [number, unknown[]] = [0, []];
    const glide = glider();
    const draw = (time: number) => {
      frame = requestAnimationFrame(draw);
      const {
        layout,
        markers: locate,
        routes = [],
        held = [],
        selected,
      } = latest.current;
      const [width, height, style, markers, at] = [
        front.clientWidth,
        front.clientHeight,
        getComputedStyle(front),
        glide(locate?.() ?? [], time),
        view.current,
      ];
      const subject = [
        width,
        layout.nodes[0]?.mapVersionId,
        layout.nodes.length ? 0 : markers.length,
      ].join();
      if (!at.touched && at.fitted !== subject)
        Object.assign(
          at,
          fit(
            layout.nodes.length ? [...layout.nodes, ...layout.points] : markers,
            width,
            height,
          ),
          {
            fitted: subject,
          },
        );
      const colour = (name: string) => style.getPropertyValue(`--${name}`);
      const place = ({ x, y }: Spot): [number, number] => [
        width / 2 + (x - at.x) * at.scale,
        height / 2 - (y - at.y) * at.scale,
      ];
      const open = (target: HTMLCanvasElement) => {
        const [wide, high] = [
          Math.round(width * devicePixelRatio),
          Math.round(height * devicePixelRatio),
        ];
        if (target.width !== wide || target.height !== high)
          [target.width, target.height] = [wide, high];
        const pen = Object.assign(target.getContext("2d")!, {
          font: "12px system-ui",
          textAlign: "center",
        });
        pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
        pen.clearRect(0, 0, width, height);
        return pen;
      };
      const stroke = (
        pen: CanvasRenderingContext2D,
        lines: Spot[][],
        tone: string,
        lineWidth: number,
      ) => {
        Object.assign(pen, {
          strokeStyle: colour(tone),
          lineWidth,
        }).beginPath();
        for (const line of lines)
          line.forEach((spot, index) =>
            index ? pen.lineTo(...place(spot)) : pen.moveTo(...place(spot)),
          );
        pen.stroke();
      };
      const square = (
        pen: CanvasRenderingContext2D,
        spot: Spot,
        size: number,
        tone: string,
      ) => {
        const [x, y] = place(spot);
        Object.assign(pen, { fillStyle: colour(tone) }).fillRect(
          x - size / 2,
          y - size / 2,
          size,
          size,
        );
      };

      const state = [
        layout,
        at.x,
        at.y,
        at.scale,
        width,
        height,
        held.join(),
        selected,
        colour("line"),
      ];
      if (state.some((value, index) => value !== drawn[index])) {
        drawn = state;
        const [pen, isShut] = [
          open(back),
          (id: string, flagged?: boolean) =>
            Boolean(flagged) || held.includes(id),
        ];
        for (const shut of [false, true])
          stroke(
            pen,
            layout.paths
              .filter(
                (path) => isShut(path.pathId, path.isMaintenance) === shut,
              )
              .map((path) => path.points ?? []),
            shut ? "bad" : "line",
            at.scale > 15 || shut ? 3 : 1,
          );
        for (const node of layout.nodes) {
          const tone =
            node.nodeId === selected
              ? "accent"
              : isShut(node.nodeId, node.isMaintenance)
                ? "bad"
                : "muted";
          if (at.scale > 8 || tone !== "muted")
            square(pen, node, tone === "muted" ? 5 : 11, tone);
        }
        for (const point of layout.points) {
          square(
            pen,
            point,
            Math.max(3, Math.min(10, at.scale * 0.7)),
            point.type === "CHARGE" ? "warn" : "good",
          );
          if (at.scale > 8)
            pen.fillText(
              point.name ?? "",
              place(point)[0],
              place(point)[1] + 22,
            );
        }
      }
      const [pen, radius] = [
        open(front),
        Math.max(4, Math.min(13, at.scale * 0.35)),
      ];
      stroke(pen, routes, "accent", 2);
      const [accent, muted, text, card] = [
        "accent",
        "muted",
        "text",
        "card",
      ].map(colour);
      for (const marker of markers) {
        const [x, y] = place(marker);
        Object.assign(pen, {
          fillStyle: marker.dim ? muted : accent,
          strokeStyle: marker.id === selected ? text : card,
          lineWidth: radius > 5 ? 2 : 1,
        }).beginPath();
        pen.arc(
          x,
          y,
          radius,
          -marker.headingRad,
          2 * Math.PI - marker.headingRad,
        );
        pen.fill();
        pen.lineTo(x, y);
        pen.stroke();
        if (at.scale > 8)
          Object.assign(pen, { fillStyle: text }).fillText(
            marker.id,
            x,
            y - radius - 5,
          );
      }
    };
    const wheel = (event: WheelEvent) => {
      event.preventDefault();
      move(0, 0, Math.exp(-event.deltaY / 500));
    };
    front.addEventListener("wheel", wheel, { passive: false });
    draw(performance.now());
    return () => {
      cancelAnimationFrame(frame);
      front.removeEventListener("wheel", wheel);
    };
  }, []);

  const move = (right: number, down: number, zoom = 1) => {
    const { x, y, scale } = view.current;
    Object.assign(view.current, {
      x: x - right / scale,
      y: y + down / scale,
      scale: Math.min(400, Math.max(0.2, scale * zoom)),
      touched: true,
    });
  };
  const keys: Record<string, [number, number, number?]> = {
    ArrowLeft: [40, 0],
    ArrowRight: [-40, 0],
    ArrowUp: [0, 40],
    ArrowDown: [0, -40],
    "+": [0, 0, 1.3],
    "-": [0, 0, 0.77],
  };
  return (
    <div className="map">
      <canvas ref={floor} aria-hidden />
      <canvas
        ref={canvas}
        tabIndex={0}
        role="img"
        aria-label="Map. Arrow keys pan, and plus and minus zoom."
        onKeyDown={(event) => {
          if (keys[event.key]) {
            event.preventDefault();
            move(...keys[event.key]);
          }
        }}
        onPointerDown={() => (view.current.dragged = 0)}
        onPointerMove={({ buttons, movementX, movementY }) => {
          if (buttons) {
            move(movementX, movementY);
            view.current.dragged += Math.hypot(movementX, movementY);
          }
        }}
        onClick={({
          nativeEvent: { offsetX, offsetY },
          currentTarget: { clientWidth, clientHeight },
        }) => {
          const { x, y, scale, dragged } = view.current;
          if (dragged < 5)
            props.onPick?.(
              {
                x: x + (offsetX - clientWidth / 2) / scale,
                y: y - (offsetY - clientHeight / 2) / scale,
              },
              16 / scale,
            );
        }}
      />
      <div className="row">
        <button aria-label="Zoom in" onClick={() => move(...keys["+"])}>
          +
        </button>
        <button aria-label="Zoom out" onClick={() => move(...keys["-"])}>
          −
        </button>
        <button
          onClick={() =>
            Object.assign(view.current, { touched: false, fitted: "" })
          }
        >
          Fit
        </button>
      </div>
    </div>
  );
}
