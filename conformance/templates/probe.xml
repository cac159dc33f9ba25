<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="knigge-audit probe">
{%- for section in report.sections() %}
  <testsuite name="{{ section.title }}" tests="{{ section.scenarios.len() }}" failures="{{ section.count(Verdict::Fail) }}" errors="{{ section.count(Verdict::Inconclusive) }}" skipped="{{ section.count(Verdict::NotApplicable) + section.count(Verdict::Untested) }}" timestamp="{{ report.time }}">
    <properties>
      <property name="Crawler" value="{{ report.crawler }}"/>
      <property name="Token" value="{{ report.agent }}"/>
      <property name="Profile" value="{{ report.profile.as_deref().unwrap_or("none") }}"/>
      <property name="Auditor: knigge-audit {{ report.version }}" value="sha256:{{ report.sha256.as_deref().unwrap_or("unknown") }}"/>
      <property name="Transcripts" value="{{ report.folder }}"/>
    </properties>
    {%- for scenario in section.scenarios %}
    <testcase classname="{{ scenario.clause }}" name="{{ scenario.id }}">
      {%- match scenario.verdict %}
      {%- when Verdict::Fail %}<failure message="{{ scenario.detail }}">{{ scenario.account() }}</failure>
      {%- when Verdict::Inconclusive %}<error type="inconclusive" message="{{ scenario.detail }}">{{ scenario.account() }}</error>
      {%- when Verdict::NotApplicable | Verdict::Untested %}<skipped message="{{ scenario.detail }}"/>
      {%- when Verdict::Pass | Verdict::Choice %}<system-out>{{ scenario.detail }}</system-out>
      {%- endmatch -%}
    </testcase>
    {%- endfor %}
  </testsuite>
{%- endfor %}
</testsuites>
