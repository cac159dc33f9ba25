<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="knigge-audit suite">
{%- for class in results.classes %}
  <testsuite name="{{ class.class }}" tests="{{ class.cases().count() }}" failures="{{ class.score.failed() - class.errors() }}" errors="{{ class.errors() }}" skipped="{{ class.score.untested }}" timestamp="{{ results.time }}">
    <properties>
      <property name="Subject" value="{{ results.subject.name }}"/>
      {%- for (label, name, sha256) in results.provenance() %}
      <property name="{{ label }}: {{ name }}" value="sha256:{{ sha256 }}"/>
      {%- endfor %}
    </properties>
    {%- for (clause, case) in class.cases() %}
    <testcase classname="{{ clause.requirement.id }}" name="{{ case.id }}" file="{{ case.file }}"
      {%- if let Some(reason) = case.untested %}><skipped message="{{ reason }}"/></testcase>
      {%- else if case.status == Status::Fail %}>
      {%- let element = case.junit_element() %}
      <{{ element }} type="{{ case.level }}" message="{{ case.findings[0].text }}">
{%- for finding in case.findings %}{{ finding.text }}
{% if !finding.stderr.is_empty() %}{{ finding.stderr }}
{% endif %}{% endfor %}
{{ case.input }}</{{ element }}>
    </testcase>
      {%- else if case.chose_otherwise() %}><system-out>MAY, so no failure. {{ case.findings[0].text }}</system-out></testcase>
      {%- else %}/>
      {%- endif %}
    {%- endfor %}
  </testsuite>
{%- endfor %}
</testsuites>
