// Run a command with every database connection that its Node processes make sent to one database.
//
//     node on_database.cjs URL COMMAND...
//
// A project's settings usually name a real database, and a migration may import them. So the drivers below are given
// URL whatever they are asked for, and a connection to any other address is refused.
"use strict";

const { spawnSync } = require("node:child_process");
const Module = require("node:module");
const net = require("node:net");

const ENGINES = { postgresql: "postgres", postgres: "postgres", mysql: "mysql", mariadb: "mysql", sqlite: "sqlite" };
const ADDRESS_KEYS = ["url", "uri", "connectionString", "socketPath", "stream", "ssl", "replication"];

function run(url, command, ...words) {
  databaseAt(url);
  const options = `--require ${JSON.stringify(__filename)} ${process.env.NODE_OPTIONS ?? ""}`;
  const env = { ...process.env, ON_DATABASE: url, NODE_OPTIONS: options };
  const { error, status, signal } = spawnSync(command, words, { env, stdio: "inherit" });
  if (error) throw new Error(`Cannot start ${command} (${error.code}). Are the project's packages installed?`);
  if (signal) process.kill(process.pid, signal);
  process.exit(status ?? 1);
}

function databaseAt(url) {
  const engine = ENGINES[url.split(":")[0]];
  if (engine === "sqlite") return { engine, url, file: url.slice("sqlite:///".length) };
  if (!engine || !URL.canParse(url)) throw new Error("Give a sqlite:/// URL, or that of a server with a host and a port.");
  const parts = new URL(url);
  const server = {
    host: parts.hostname.replace(/^\[|\]$/g, ""),
    port: Number(parts.port || (engine === "mysql" ? 3306 : 5432)),
    user: decodeURIComponent(parts.username),
    password: decodeURIComponent(parts.password),
    database: decodeURIComponent(parts.pathname.slice(1)),
  };
  return { engine, url, server };
}

function redirect(ours) {
  function expect(engine) {
    if (engine !== ours.engine) {
      throw new Error(`The project opens ${engine}, and this run is on ${ours.engine}. Give --engine ${engine}.`);
    }
  }

  function withFile(Database) {
    return withArguments(Database, (file, ...rest) => {
      expect("sqlite");
      return [ours.file, ...rest];
    });
  }

  function forPostgres(options) {
    expect("postgres");
    const theirs = typeof options === "string" ? options : options?.connectionString;
    const settings = new URLSearchParams(theirs?.split("?")[1]).get("options") ?? options?.options;
    return [{ ...withoutAddress(options), options: settings, connectionString: ours.url }];
  }

  function forMysql(Config) {
    return withArguments(Config, (options) => {
      expect("mysql");
      const theirs = typeof options === "string" ? options : options?.uri;
      return [{ ...withoutAddress(theirs && Config.parseUrl(theirs)), ...withoutAddress(options), ...ours.server }];
    });
  }

  // These two also write the database's name into their SQL, so it is not enough to redirect their drivers.
  function forSequelize(login, options) {
    const { host, port, user, password, database } = ours.server ?? {};
    const dialect = ENGINES[options.dialect] === ours.engine ? options.dialect : ours.engine;
    const dialectOptions = withoutAddress(options.dialectOptions);
    Object.assign(login, { database, username: user, password });
    Object.assign(options, { dialect, dialectOptions, host, port, storage: ours.file, replication: false, ssl: false });
  }

  function forTypeorm(options) {
    const { user, ...server } = ours.server ?? { database: ours.file };
    return [{ ...withoutAddress(options), ...server, username: user, extra: withoutAddress(options.extra) }];
  }

  afterLoading({
    "pg/lib/connection-parameters.js": (Parameters) => withArguments(Parameters, forPostgres),
    "mysql2/lib/connection_config.js": forMysql,
    "mysql/lib/ConnectionConfig.js": forMysql,
    "better-sqlite3/lib/database.js": withFile,
    "libsql/index.js": withFile,
    "sqlite3/lib/sqlite3.js": (sqlite3) => Object.assign(sqlite3, { Database: withFile(sqlite3.Database) }),
    "sequelize/lib/sequelize.js": (Sequelize) => Sequelize.beforeInit(forSequelize),
    "typeorm/data-source/DataSource.js": (own) => Object.assign(own, { DataSource: withArguments(own.DataSource, forTypeorm) }),
  });
  if (Module.isBuiltin("node:sqlite")) {
    const sqlite = require("node:sqlite");
    sqlite.DatabaseSync = withFile(sqlite.DatabaseSync);
    Module.syncBuiltinESMExports();
  }
}

function withoutAddress(options) {
  const entries = typeof options === "object" ? Object.entries(options ?? {}) : [];
  return Object.fromEntries(entries.filter(([key]) => !ADDRESS_KEYS.includes(key)));
}

function withArguments(Class, change) {
  return new Proxy(Class, {
    construct: (target, given, subclass) => Reflect.construct(target, change(...given), subclass),
    apply: (target, self, given) => Reflect.apply(target, self, change(...given)),
  });
}

// Each change is given the exports of a package's file, and returns those that take their place.
function afterLoading(changes) {
  const compile = Module.prototype._compile; // by the end of `load`, an `import` has already taken the exports
  Module.prototype._compile = function (source, file, ...rest) {
    const result = compile.call(this, source, file, ...rest);
    const name = file.split("/node_modules/").at(-1);
    if (Object.hasOwn(changes, name)) this.exports = changes[name](this.exports);
    return result;
  };
}

function refuseOtherAddresses(server) {
  const connect = net.Socket.prototype.connect;
  net.Socket.prototype.connect = function (...given) {
    const { path, host, port } = destinationOf(...given.flat());
    const isOurs = path ? path.endsWith(".pipe") : host === server?.host && Number(port) === server?.port; // tsx has a pipe
    if (!isOurs) {
      throw new Error(
        `Refused a connection to ${path ?? `${host ?? "localhost"}:${port}`}, which is not the scratch database. ` +
          "Let the project take its address from DATABASE_URL.",
      );
    }
    return connect.apply(this, given);
  };
}

function destinationOf(first, second) {
  if (typeof first === "object") return first;
  if (Number.isNaN(Number(first))) return { path: first };
  return { port: first, host: typeof second === "string" ? second : undefined };
}

if (require.main === module) {
  try {
    if (process.argv.length < 4) throw new Error("Usage: node on_database.cjs URL COMMAND...");
    run(...process.argv.slice(2));
  } catch (error) {
    console.error(`Error: ${error.message}`);
    process.exit(2);
  }
} else {
  const ours = databaseAt(process.env.ON_DATABASE);
  redirect(ours);
  refuseOtherAddresses(ours.server);
}
