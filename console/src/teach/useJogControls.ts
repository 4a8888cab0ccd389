// Sends a jog again and again while it is held, and a stop when it is let go.
//
// Each jog outlasts the next request by little, so the robot also stops if this page dies.
import { useRef, useState } from "react";
import { call } from "../api/client";
import type { Schemas } from "../api/types";
import { JogExpiry } from "./JogExpiry";
import type { Jog } from "./jogs";

const JOG_INTERVAL_MS = 150;
const JOG_DURATION_MS = 400;
/** The user is warned of a stop that has had no answer for this long. */
const STOP_PATIENCE_MS = 1000;

type StopState = "none" | "confirmed" | "unconfirmed";

export type JogControls = {
  /** Jogs until `release`. It does nothing while another jog is held. */
  press: (jog: Jog) => void;
  /** Ends the jog that is held and stops the robot. It does nothing if none is held. */
  release: () => void;
  /** Sends a stop, whether or not a jog is held. */
  stop: () => void;
  /** Sends what goes on by itself. Like a jog, it expires on its way, and a later stop voids it. */
  send: (control: Schemas["TeachControl"]) => Promise<void>;
  /** Why the last jog or stop failed. It is empty if none has since the last press. */
  errorMessage: string;
  /** What has become of the last stop since the last press. */
  stopState: StopState;
};

/**
 * One press of a button or key. Each is a new object, which tells two presses of the same jog
 * apart.
 */
type Press = { jog: Jog };

export function useJogControls(sessionId: string): JogControls {
  const heldPress = useRef<Press | null>(null);
  const [expiry] = useState(() => new JogExpiry());
  const [errorMessage, setErrorMessage] = useState("");
  const [stopState, setStopState] = useState<StopState>("none");

  function press(jog: Jog): void {
    if (heldPress.current) {
      return;
    }
    heldPress.current = { jog };
    setErrorMessage("");
    setStopState("none");
    void jogWhileHeld(heldPress.current);
  }

  function release(): void {
    if (heldPress.current) {
      void stop();
    }
  }

  async function stop(): Promise<void> {
    heldPress.current = null;
    const warning = setTimeout(setStopState, STOP_PATIENCE_MS, "unconfirmed");
    try {
      await sendControl({ action: "stop", expiresAt: expiry.last() });
      setStopState("confirmed");
    } catch (error) {
      setStopState("unconfirmed");
      setErrorMessage((error as Error).message);
    }
    clearTimeout(warning);
  }

  /**
   * The next jog waits for both the interval and the answer, so those of one press never overlap.
   */
  async function jogWhileHeld(thisPress: Press): Promise<void> {
    while (heldPress.current === thisPress) {
      const interval = sleep(JOG_INTERVAL_MS);
      await jogOnce(thisPress);
      await interval;
    }
  }

  async function jogOnce(thisPress: Press): Promise<void> {
    const { axis, direction, speed } = thisPress.jog;
    const expiresAt = expiry.next();
    try {
      await sendControl({
        action: "jog",
        axis,
        direction,
        speed,
        durationMs: JOG_DURATION_MS,
        expiresAt,
      });
    } catch (error) {
      // A jog that its own stop has overtaken is refused, and the user need not know.
      if (heldPress.current !== thisPress) {
        return;
      }
      setErrorMessage((error as Error).message);
      release();
    }
  }

  async function send(control: Schemas["TeachControl"]): Promise<void> {
    setStopState("none");
    await sendControl({ ...control, expiresAt: expiry.next() });
  }

  async function sendControl(body: Schemas["TeachControl"]): Promise<void> {
    await call("post", "/teach/sessions/{id}/control", {
      params: { id: sessionId },
      body,
      hasNoKey: true,
    });
  }

  return { press, release, stop, send, errorMessage, stopState };
}

function sleep(durationMs: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, durationMs));
}
