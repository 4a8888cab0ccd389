// The console's entry point. It shows the login screen, or the other screens with live updates.

import "@mantine/core/styles.css";
import "@mantine/charts/styles.css";
import "@mantine/notifications/styles.css";
import "./app/console.css";

import { MantineProvider } from "@mantine/core";
import { ModalsProvider } from "@mantine/modals";
import { Notifications } from "@mantine/notifications";
import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";

import { login } from "./api/login";
import { queryClient } from "./api/queries";
import { LoginScreen } from "./app/LoginScreen";
import { Shell } from "./app/Shell";
import { readableColours, theme } from "./app/theme";
import { startLiveUpdates } from "./live/start";

if (login) {
  startLiveUpdates();
}

const root = createRoot(document.getElementById("root")!);
root.render(
  <QueryClientProvider client={queryClient}>
    <MantineProvider
      theme={theme}
      cssVariablesResolver={readableColours}
      defaultColorScheme="auto"
    >
      <ModalsProvider>
        <Notifications position="bottom-left" limit={3} />
        {login ? <Shell /> : <LoginScreen />}
      </ModalsProvider>
    </MantineProvider>
  </QueryClientProvider>,
);
