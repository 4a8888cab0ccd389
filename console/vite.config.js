const backend = "http://127.0.0.1:8080";

export default {
  // The binary embeds these files by name.
  build: {
    chunkSizeWarningLimit: 1000,
    rollupOptions: {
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
