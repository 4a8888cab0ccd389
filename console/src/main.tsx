// The console's entry point. It shows the login screen, or the other screens with live updates.
import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { Router } from "wouter";
import { useHashLocation } from "wouter/use-hash-location";
import { login } from "./api/login";
import { queryClient } from "./api/queries";
import { startLiveUpdates } from "./live/start";
import { LoginScreen } from "./screens/login/LoginScreen";
import { Shell } from "./Shell";
import "./styles/index.css";

if (login) {
  startLiveUpdates();
}

const root = createRoot(document.getElementById("root")!);
root.render(
  <QueryClientProvider client={queryClient}>
    <Router hook={useHashLocation}>
      {login ? <Shell /> : <LoginScreen />}
    </Router>
  </QueryClientProvider>,
);
