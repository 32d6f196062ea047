// The project's own configuration, which DRIZZLE_CONFIG names, with DATABASE_URL for its credentials.
// With DRIZZLE_COPY, its migrations are those of a copy in that folder, so that `generate` leaves the project alone.
"use strict";

const fs = require("node:fs");
const path = require("node:path");

const { DATABASE_URL, DRIZZLE_CONFIG, DRIZZLE_COPY } = process.env;
const exported = require(path.resolve(DRIZZLE_CONFIG));
const { driver, ...own } = exported.default ?? exported; // a `driver` is that of a hosted service

let out = own.out ?? "drizzle";
if (DRIZZLE_COPY) {
  if (!fs.existsSync(DRIZZLE_COPY)) fs.cpSync(out, DRIZZLE_COPY, { recursive: true });
  out = path.relative(".", DRIZZLE_COPY); // drizzle-kit cannot read from an absolute path
}

module.exports = { ...own, out, dbCredentials: { url: DATABASE_URL } };
