"""The reports that are written as Markdown, JUnit XML and SARIF."""
