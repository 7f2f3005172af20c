// Bundler, Go, Rust and .NET, each of which has one installer.

import { type Ecosystem, firstOf, matching, pinned, versionOf, word } from "./stack.ts";

export const ruby: Ecosystem = {
  name: "ruby",
  manifest: /^Gemfile$/,
  standsAlone: (folder) => Boolean(firstOf(folder, "Gemfile.lock")),
  detect(folder) {
    const gemfile = folder.text("Gemfile");
    const minitest = firstOf(folder, "bin/rails")
      ? "bundle exec rails test"
      : firstOf(folder, "Rakefile")
        ? "bundle exec rake test"
        : `bundle exec ruby -Ilib -Itest -e 'Dir["test/**/{test_*,*_test}.rb"].each { |file| require "./" + file }'`;
    const hasMinitest = matching(folder, /^test\/(.*_test|(.*\/)?test_(?!helper).*)\.rb$/).length > 0;
    return {
      name: "bundler",
      toolchains: [pinned("ruby", versionOf(folder, "ruby", ".ruby-version"))],
      // The system's gem folder is not the sandbox user's to write.
      setup: "bundle config set --global path ~/.gems && bundle install",
      // A Gemfile is a program, and can read any file.
      inputs: /\b(gemspec|path|eval\w*|require_relative|load|File|Dir)\b|^\s*require\b/m.test(gemfile)
        ? undefined
        : ["Gemfile", "Gemfile.lock", ".bundle/", "vendor/cache/"],
      gates: {
        LINT: Boolean(firstOf(folder, ".rubocop.yml")) && /\brubocop/.test(gemfile) && "bundle exec rubocop",
        TEST: matching(folder, /^spec\/.*_spec\.rb$/).length > 0 ? "bundle exec rspec" : hasMinitest && minitest,
      },
      lock: firstOf(folder, "Gemfile.lock") ? { file: "Gemfile.lock", regenerate: "bundle lock" } : undefined,
      suggestion: "bundle exec rake test",
    };
  },
};

export const go: Ecosystem = {
  name: "go",
  manifest: /^go\.mod$/,
  // ./... stops at another module, in a workspace too.
  standsAlone: () => true,
  detect: (folder) => ({
    name: "go",
    toolchains: ["go"],
    setup: "go mod download",
    inputs: ["go.mod", "go.sum"],
    gates: { VET: "go vet ./...", TEST: matching(folder, /_test\.go$/).length > 0 && "go test ./..." },
    lock: firstOf(folder, "go.sum") ? { file: "go.sum", regenerate: "go mod tidy" } : undefined,
    suggestion: "go test ./...",
  }),
};

export const rust: Ecosystem = {
  name: "rust",
  manifest: /^Cargo\.toml$/,
  standsAlone: (folder) => Boolean(firstOf(folder, "Cargo.lock")),
  detect(folder) {
    const lock = firstOf(folder, "Cargo.lock");
    const locked = lock ? " --locked" : "";
    const hasTests = matching(folder, /\.rs$/).some((path) =>
      /#\[(\w+::|rs)?test\b|\/\/[/!] ```/.test(folder.text(path)),
    );
    return {
      name: "cargo",
      toolchains: ["rust"],
      setup: `cargo fetch${locked}`,
      inputs: ["Cargo.toml", "Cargo.lock", ".cargo/"],
      gates: hasTests ? { TEST: `cargo test --workspace${locked}` } : { BUILD: `cargo build --workspace${locked}` },
      lock: lock ? { file: lock, regenerate: "cargo update --workspace" } : undefined,
      suggestion: "cargo test --workspace",
    };
  },
};

export const dotnet: Ecosystem = {
  name: "dotnet",
  manifest: /^[^/]+\.(slnx?|[cfv][sb]proj)$/,
  standsAlone: (_, outer) => matching(outer, /^[^/]+\.slnx?$/).length === 0,
  detect(folder) {
    const projects = matching(folder, /\.[cfv][sb]proj$/);
    const target = word(`./${matching(folder, /^[^/]+\.slnx?$/)[0] ?? matching(folder, dotnet.manifest)[0]}`);
    const settings = [...projects, ...matching(folder, /Directory\.Build\.props$/)].map(folder.text).join("\n");
    const frameworks = [...settings.matchAll(/[>;]net(\d+)\.0/g)].map(([, major]) => Number(major));
    const newest = frameworks.length > 0 ? `${Math.max(...frameworks)}.0` : undefined;
    const hasLock = matching(folder, /(^|\/)packages\.lock\.json$/).length > 0;
    return {
      name: "dotnet",
      toolchains: [pinned("dotnet", /"version" *: *"(\d+\.\d+\.\d+)"/.exec(folder.text("global.json"))?.[1] ?? newest)],
      // No inputs, since a project file can import any other file.
      setup: `dotnet restore ${target}${hasLock ? " --locked-mode" : ""}`,
      gates: {
        BUILD: `dotnet build ${target} --no-restore`,
        TEST: /Microsoft\.NET\.Test\.Sdk|MSTest|xunit|NUnit/i.test(settings) && `dotnet test ${target} --no-restore`,
      },
      lock: hasLock
        ? { file: "**/packages.lock.json", regenerate: `dotnet restore ${target} --force-evaluate` }
        : undefined,
      suggestion: "dotnet test",
    };
  },
};
