const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const command = workspace.getConfiguration("dalang").get("path");
  const documentSelector = ["file", "untitled"].map((scheme) => ({ scheme, language: "dalang" }));
  client = new LanguageClient("dalang", "Dalang", { command, args: ["lsp"] }, { documentSelector });
  return client.start();
};

exports.deactivate = () => client?.stop();
