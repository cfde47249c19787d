<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
<title>{{ title }}</title>
<id>urn:dethrone:feed:{{ id }}</id>
<updated>{{ updated }}</updated>
<author><name>{{ title }}</name></author>
<link rel="self" href="feed.atom"/>
<link href="index.html"/>
{%- for entry in entries %}
<entry>
<title>{{ entry.text }}</title>
<id>urn:dethrone:event:{{ id }}:{{ entry.event_id }}</id>
<updated>{{ entry.time }}</updated>
<link href="{{ entry.page }}"/>
<category term="{{ entry.kind }}"/>
{%- if entry.crowned %}
<category term="crowned"/>
{%- endif %}
{%- if entry.needs_operator %}
<category term="needs-operator"/>
{%- endif %}
</entry>
{%- endfor %}
</feed>
