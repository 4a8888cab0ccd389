const backend = "http://127.0.0.1:8080";

export default {
  // The binary embeds these files by name.
  build: {
    chunkSizeWarningLimit: 2000,
    rollupOptions: {
      // The libraries say "use client", which only a server that renders would read.
      checks: { moduleLevelDirective: false },
      output: {
        entryFileNames: "console.js",
        assetFileNames: "console[extname]",
      },
    },
  },
  server: {
    proxy: { "/api": backend, "/hubs": { target: backend, ws: true } },
  },
};
