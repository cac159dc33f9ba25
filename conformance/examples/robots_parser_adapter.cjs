// Lets `knigge-audit suite --parser` test npm's robots-parser: FILE AGENT URL, exit 0 if allowed,
// 1 if not. It is CommonJS so that NODE_PATH can say where the package is.

try {
  const [file, agent, url] = process.argv.slice(2);
  // The package takes text, so decoding is the caller's choice. This one is that of `fetch`: it
  // drops a byte order mark and replaces invalid bytes.
  const text = new TextDecoder().decode(require("node:fs").readFileSync(file));
  const robots = require("robots-parser")(new URL("/robots.txt", url).href, text);
  const allowed = robots.isAllowed(url, agent);
  if (allowed === undefined) throw new Error(`robots-parser has no answer for ${url}`);
  process.exitCode = allowed ? 0 : 1;
} catch (error) {
  // Node's own status for an exception is 1, which would be read as "disallowed".
  console.error(String(error));
  process.exitCode = 2;
}
