"""Tables, figures and the page, for people to read. Start at `page.write_page`."""
