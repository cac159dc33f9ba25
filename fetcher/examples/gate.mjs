// Crawls one host through `knigge gate`, with Node's own HTTP client:
//
//   node gate.mjs URL --profile bot.toml --state knigge-state
//
// The options go to `knigge gate`. It prints a JSON line for each page that may be kept.

import { spawn } from "node:child_process";
import dns from "node:dns/promises";
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const MAX_WAIT_MS = 60_000;
const [seed, ...options] = process.argv.slice(2);
const gate = spawn("knigge", ["gate", ...options], { stdio: ["pipe", "pipe", "inherit"] });
gate.on("exit", (status) => status === 0 || process.exit(status ?? 1));

// Replies come in the order of the questions.
const waiting = [];
createInterface({ input: gate.stdout }).on("line", (line) => waiting.shift()(JSON.parse(line)));

async function call(op, fields) {
  gate.stdin.write(JSON.stringify({ format: 1, op, ...fields }) + "\n");
  const reply = await new Promise((resolve) => waiting.push(resolve));
  if (reply.error) throw new Error(reply.error.message);
  return reply;
}

// The addresses that are checked are the ones that get dialled.
async function resolve(hostname) {
  const addresses = await dns.lookup(hostname, { all: true });
  for (const { address } of options.includes("--allow-private") ? [] : addresses) {
    if ((await call("is_private", { address })).private) {
      throw Object.assign(new Error("a private address"), { kind: "private_address" });
    }
  }
  return addresses;
}

// One GET, without a redirect, a cookie or a connection that stays open. Returns the outcome.
async function send({ permit, url, headers: sent, timeout_ms }) {
  const request = (url.startsWith("https:") ? https : http).get(url, {
    headers: Object.fromEntries(sent),
    agent: false,
    signal: AbortSignal.timeout(timeout_ms),
    autoSelectFamily: true,
    lookup: (hostname, _, done) => resolve(hostname).then((all) => done(null, all), done),
    // An odd line in the head must not hide a 429 beside it.
    insecureHTTPParser: true,
  });
  let response;
  try {
    [response] = await once(request, "response");
  } catch (error) {
    return call("fail", { permit, cause: error.message, kind: error.kind });
  }
  // From here on, an error also ends the body.
  request.on("error", () => {});
  const { statusCode: status, rawHeaders: raw } = response;
  const text = (latin1) => Buffer.from(latin1, "latin1").toString();
  const headers = raw.flatMap((name, i) => (i % 2 ? [] : [[name, text(raw[i + 1])]]));
  const limit = call("body_limit", { permit, status, headers }).then((it) => it.body_limit);
  const chunks = [];
  let [length, cut] = [0, undefined];
  limit.then((bytes) => bytes === 0 && response.destroy());
  try {
    for await (const chunk of response) {
      chunks.push(chunk);
      if ((length += chunk.length) >= (await limit)) break;
    }
  } catch (error) {
    if ((await limit) > 0) cut = error.message;
  }
  const base64 = Buffer.concat(chunks).subarray(0, await limit).toString("base64");
  return call("finish", { permit, url, status, headers, base64, cut });
}

const queue = new Set([seed, ...(await call("pending")).urls]);
for (const url of queue) {
  for (let file; (file = await call("recheck")).verdict === "go"; ) await send(file);
  for (let done = false; !done; ) {
    const reply = await call("ask", { url });
    if (reply.verdict === "go") {
      const outcome = await send(reply);
      outcome.found.forEach((found) => queue.add(found));
      if (outcome.page) console.log(JSON.stringify(outcome.page));
      done = outcome.done;
    } else if (reply.verdict === "wait" && reply.wait_ms < MAX_WAIT_MS) {
      await sleep(reply.wait_ms);
    } else {
      done = true;
    }
  }
}
gate.stdin.end();
