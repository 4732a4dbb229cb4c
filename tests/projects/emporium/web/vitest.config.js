const documents = {
  name: "documents",
  transform: (text, id) => (id.endsWith(".graphql") ? `export default ${JSON.stringify(text)}` : null),
};

export default { plugins: [documents], test: { setupFiles: ["test/setup.ts"] } };
