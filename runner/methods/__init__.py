"""The methods: what each costs, which jobs it asks for, and how they are analysed."""
