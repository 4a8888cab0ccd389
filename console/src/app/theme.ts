// The look of the components, in the light and the dark theme.

import { type CSSVariablesResolver, createTheme } from "@mantine/core";

export const theme = createTheme({
  primaryColor: "indigo",
  primaryShade: 8,
  defaultRadius: "md",
  cursorType: "pointer",
  respectReducedMotion: true,
  headings: {
    sizes: {
      h1: { fontSize: "1.5rem" },
      h2: { fontSize: "1.05rem" },
      h3: { fontSize: "0.95rem" },
    },
  },
  components: {
    Anchor: { defaultProps: { inherit: true } },
    Modal: { defaultProps: { closeButtonProps: { "aria-label": "Close" } } },
    Notification: {
      defaultProps: { closeButtonProps: { "aria-label": "Close" } },
      styles: { description: { color: "var(--mantine-color-text)" } },
    },
  },
});

/** The library's own greys and reds have too little contrast for small text. */
export const readableColours: CSSVariablesResolver = () => ({
  variables: {},
  light: {
    "--mantine-color-dimmed": "#586270",
    "--mantine-color-placeholder": "#667080",
    "--mantine-color-error": "#b3261e",
  },
  dark: {
    "--mantine-color-dimmed": "#a9b1bc",
    "--mantine-color-placeholder": "#9aa3ae",
    "--mantine-color-error": "#ff9b94",
    "--mantine-color-anchor": "#9fb3ff",
  },
});
