// The buttons and keys that jog a robot. Letting go, or leaving the window or screen, stops it.
import { type ReactNode, useEffect } from "react";
import { JOGS, type Jog } from "./jogs";
import { type JogControls, useJogControls } from "./useJogControls";

/** After any of these, anywhere in the window, the user may no longer be holding the jog. */
const RELEASE_EVENTS = [
  "keyup",
  "pointerup",
  "pointercancel",
  "blur",
  "pagehide",
  "visibilitychange",
];

type JogPadProps = { sessionId: string };

export function JogPad({ sessionId }: JogPadProps): ReactNode {
  const controls = useJogControls(sessionId);

  // `controls` is new at each render, so an effect that depended on it would keep releasing the jog.
  useEffect(() => listenToWindow(controls), [sessionId]);

  return (
    <>
      <div className="jog">
        {JOGS.map((jog) => (
          <JogButton key={jog.label} jog={jog} controls={controls} />
        ))}
      </div>
      <button className="banner bad" onClick={controls.stop}>
        Stop
      </button>
      {controls.errorMessage && (
        <p className="error" role="alert">
          {controls.errorMessage}
        </p>
      )}
    </>
  );
}

type JogButtonProps = { jog: Jog; controls: JogControls };

function JogButton({ jog, controls }: JogButtonProps): ReactNode {
  return (
    <button
      onPointerDown={() => controls.press(jog)}
      onPointerLeave={controls.release}
      // A long press on a touch screen would open the context menu.
      onContextMenu={(event) => event.preventDefault()}
    >
      {jog.label} <kbd className="muted">{jog.key.toUpperCase()}</kbd>
    </button>
  );
}

/** Gives the function that removes the listeners, which also releases a jog that is still held. */
function listenToWindow(controls: JogControls): () => void {
  const listeners = new AbortController();
  const options = { signal: listeners.signal };

  function handleKeyDown(event: KeyboardEvent): void {
    const jog = JOGS.find((candidate) => candidate.key === event.key);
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
  if (event.repeat || event.ctrlKey || event.metaKey) {
    return false;
  }
  const target = event.target as Element;
  return !target.matches("input, select");
}
