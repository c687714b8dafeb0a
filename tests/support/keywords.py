"""A hundred keywords that none of the test recordings holds: names, jargon and plain words."""

_WORDS = """
    Abernathy Alejandro Anastasia Bartholomew Beatriz Castellanos Chidi Delacroix Dmitri Eleanor
    Fitzgerald Francesca Giovanni Gwendolyn Hiroshi Ingrid Jacqueline Kowalski Leopold Lindqvist
    Marguerite Matthias Nakamura Okonkwo Penelope Priyanka Rasmussen Siobhan Thaddeus Valentina
    Albuquerque Bratislava Casablanca Edinburgh Guadalajara Helsinki Johannesburg Marseille
    Nairobi Reykjavík Ansible Bluetooth Cassandra Django Elasticsearch Firefox Grafana JavaScript
    Jenkins Kubernetes MongoDB Photoshop PostgreSQL Prometheus Salesforce Shopify Spotify
    Terraform TypeScript Wikipedia acetaminophen amortization angioplasty arbitrage bandwidth
    chlorophyll compiler cytokine defibrillator eigenvalue firmware heuristic ibuprofen isotope
    latency metformin mitochondria polymerase subpoena tachycardia airport basket blanket budget
    calendar carpet chimney customer dentist elephant engine invoice ladder magnet pepper pocket
    rocket sandwich ticket umbrella
"""
ABSENT = _WORDS.split()
