"""Who may sign in, and how: accounts, roles, passwords, links and single sign-on."""
