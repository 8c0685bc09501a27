#pragma once

#include <string_view>

namespace lw::html {

inline constexpr std::string_view kPageHead = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>linewatch report</title>
<style>
:root {
  color-scheme: light dark;
  --page: #f4f5f7; --card: #fff; --ink: #1b1f24; --dim: #59636e; --rule: #d8dde3; --byte: #eef0f3;
  --load: #1f6fd0; --store: #c2410c; --rmw: #9333a8; --bad: #c42b2b; --warn: #935f00;
  --good: #17753a; --fix: #eaf7ee; --on: #fff;
  --mono: ui-monospace, "DejaVu Sans Mono", Menlo, Consolas, monospace;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0f1216; --card: #181d23; --ink: #e6eaef; --dim: #9aa5b1; --rule: #333b45;
    --byte: #242b33; --load: #6cb0ff; --store: #ff9d66; --rmw: #dc9bf0; --bad: #ff8585;
    --warn: #e6b450; --good: #6fd68f; --fix: #16291e; --on: #0f1216;
  }
}
* { box-sizing: border-box; print-color-adjust: exact; }
body { margin: 0 auto; padding: 28px 20px; max-width: 1180px; background: var(--page);
  color: var(--ink); font: 14px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { margin: 0 0 20px; font-size: 24px; line-height: 1.3; }
h2 { margin: 0 0 10px; font-size: 17px; }
h3 { margin: 20px 0 6px; font-size: 14px; }
a { color: inherit; }
small, em, dt, .brand, .legend { color: var(--dim); }
code, .code { font: 12.5px/1.7 var(--mono); }
.brand { margin: 0; font-weight: 600; }
section { margin: 0 0 16px; padding: 18px 20px; background: var(--card);
  border: 1px solid var(--rule); border-radius: 10px; }
.finding h2 { display: flex; flex-wrap: wrap; gap: 4px 14px; align-items: baseline; }
.finding h2 .object { font-weight: 400; }
.badge { padding: 2px 10px; border-radius: 99px; background: var(--dim); color: var(--on);
  font-size: 13px; font-weight: 600; white-space: nowrap; }
.false_sharing, .worse, .new { background: var(--bad); }
.true_sharing, .mixed, .unchanged, .present { background: var(--warn); }
.gone, .smaller { background: var(--good); }
.fix { margin: 0 0 14px; padding: 8px 12px; background: var(--fix); border-radius: 6px; }
.fix b { color: var(--good); }
.scroll { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; }
th { text-align: left; font-weight: 400; }
.list th, .list td { padding: 5px 14px 5px 0; vertical-align: baseline; }
.list tr + tr { border-top: 1px solid var(--rule); }
.list .number { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; }
.list tr th { color: var(--dim); font-size: 12px; line-height: 1.2; vertical-align: bottom;
  overflow-wrap: normal; }
.list th.number { white-space: normal; }
.list .short { white-space: nowrap; }
.list .code { min-width: 9em; }
.map { min-width: 860px; table-layout: fixed; border-collapse: separate; border-spacing: 1px 3px; }
.map th, .map td { padding: 0; overflow: hidden; white-space: nowrap; text-overflow: ellipsis; }
.map th { width: 170px; padding-right: 8px; }
.ruler, .fields th { color: var(--dim); font-size: 12px; }
.map .ruler td, .map .field { padding-left: 4px; border-left: 1px solid var(--dim); }
.field { font: 600 12px/1.7 var(--mono); }
.lane td { height: 26px; background: var(--byte); border-radius: 2px; text-align: center;
  font-size: 11px; font-weight: 700; text-overflow: clip; }
.lane .word { box-shadow: inset 1px 0 var(--dim); }
td.load, b.load { background: var(--load); color: var(--on); }
td.store, b.store { background: var(--store); color: var(--on); }
td.rmw, b.rmw { background: var(--rmw); color: var(--on); }
.legend { margin: 2px 0 10px; font-size: 12px; text-align: right; }
.legend b, .legend em { margin-left: 12px; padding: 1px 5px; border-radius: 2px; font-size: 11px; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 4px 16px; margin: 12px 0 0; }
dd { margin: 0; }
dt.Warning { color: var(--bad); font-weight: 600; }
.counters { columns: 300px; column-gap: 36px; }
.counters p { display: flex; justify-content: space-between; gap: 12px; margin: 0; padding: 2px 0;
  border-bottom: 1px solid var(--rule); break-inside: avoid; }
.bar { width: 160px; height: 8px; margin-right: 8px; background: var(--byte); border-radius: 4px;
  fill: var(--dim); }
</style>
)";

}  // namespace lw::html
