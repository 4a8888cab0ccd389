// The buttons and keys that jog a robot. Letting go, or leaving the window or screen, stops it.

import { Button, Kbd } from "@mantine/core";
import { type ReactNode, useEffect } from "react";

import { useIsLive } from "../live/connection";
import { DANGER_COLOUR } from "../ui/command/feedback";
import { Hint } from "../ui/layout";
import { Notice } from "../ui/Notice";
import { JOGS } from "./jogs";
import type { JogControls } from "./useJogControls";

/** After any of these, anywhere in the window, the user may no longer be holding the jog. */
const RELEASE_EVENTS = [
  "keyup",
  "pointerup",
  "pointercancel",
  "blur",
  "pagehide",
  "visibilitychange",
];

export function JogPad({ controls }: { controls: JogControls }): ReactNode {
  const isLive = useIsLive();

  // `controls` is new at each render, so an effect that depended on it would keep releasing the jog.
  // Nobody should drive a robot that they can't see move, so a lost link lets go too.
  useEffect(() => (isLive ? listenToWindow(controls) : undefined), [isLive]);

  return (
    <>
      <Button size="lg" color={DANGER_COLOUR} onClick={controls.stop}>
        Stop
      </Button>
      <div className="jog-pad">
        {JOGS.map((jog) => (
          <Button
            key={jog.label}
            size="md"
            px="xs"
            variant="default"
            disabled={!isLive}
            rightSection={
              <Kbd size="xs" c="dimmed">
                {jog.key.toUpperCase()}
              </Kbd>
            }
            onPointerDown={() => controls.press(jog)}
            onPointerLeave={controls.release}
            // A long press on a touch screen would open the context menu.
            onContextMenu={(event) => event.preventDefault()}
          >
            {jog.label}
          </Button>
        ))}
      </div>
      {controls.stopState === "unconfirmed" && (
        <Notice tone="bad">
          The robot has not confirmed the stop. If it moves, press its emergency
          stop.
        </Notice>
      )}
      {controls.errorMessage && (
        <Notice tone="bad">{controls.errorMessage}</Notice>
      )}
      <Hint>
        {controls.stopState === "confirmed"
          ? "The robot has confirmed the stop."
          : "Hold a button or its key. Letting go stops the robot."}
      </Hint>
    </>
  );
}

/** Gives the function that removes the listeners, which also releases a jog that is still held. */
function listenToWindow(controls: JogControls): () => void {
  const listeners = new AbortController();
  const options = { signal: listeners.signal };

  function handleKeyDown(event: KeyboardEvent): void {
    const jog = JOGS.find(
      (candidate) => candidate.key === event.key.toLowerCase(),
    );
    if (jog && isMeantAsJog(event)) {
      controls.press(jog);
    }
  }

  for (const eventType of RELEASE_EVENTS) {
    addEventListener(eventType, controls.release, options);
  }
  addEventListener("keydown", handleKeyDown, options);

  return () => {
    listeners.abort();
    controls.release();
  };
}

/** A key's auto-repeat, a browser shortcut and typing in a field must not move the robot. */
function isMeantAsJog(event: KeyboardEvent): boolean {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) {
    return false;
  }
  const isInField = (event.target as Element).matches(
    "input, select, textarea",
  );
  return !isInField && !document.querySelector("[role=dialog]");
}
