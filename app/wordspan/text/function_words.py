"""The small words that a line should start with, and not end in, by language."""


def _by_language(**words: str) -> dict[str, frozenset[str]]:
    return {language: frozenset(listed.split()) for language, listed in words.items()}


LEADING_WORDS = _by_language(
    en="""a an the my your his her its our their whose about above across after against along amid
    among amongst around as at before behind below beneath beside between beyond by despite down
    during except for from in inside into like near of off on onto out outside over per since than
    through throughout till to toward towards under until unto up upon via with within without""",
    fr="""le la les l' un une des du au aux mon ma mes ton ta tes son sa ses notre nos votre vos
    leur leurs ce cet cette ces à après avant avec chez contre d' dans de depuis dès en entre par
    parmi pendant pour sans selon sous sur vers""",
    de="""der die das den dem des ein eine einen einem einer eines mein meine meinen meinem meiner
    dein deine deinen deinem deiner sein seine seinen seinem seiner seines ihr ihre ihren ihrem
    ihrer ihres unser unsere unseren unserem unserer euer eure ab am an auf aus bei beim bis durch
    für gegen hinter im in ins mit nach neben ohne seit über um unter vom von vor während wegen zu
    zum zur zwischen""",
    es="""el la los las un una unos unas al del mi mis tu tus su sus nuestro nuestra nuestros
    nuestras a ante bajo con contra de desde durante en entre hacia hasta para por según sin sobre
    tras""",
    pt="""o a os as um uma uns umas ao aos à às do da dos das no na nos nas num numa pelo pela pelos
    pelas meu minha meus minhas teu tua seu sua seus suas nosso nossa nossos nossas após até com
    contra de desde em entre para por sem sob sobre""",
    it="""il lo la i gli le l' un uno una del dello della dei degli delle al allo alla ai agli alle
    dal dalla dai dalle nel nello nella nei negli nelle sul sulla sui sulle mio mia miei mie tuo tua
    suo sua suoi sue nostro nostra vostro vostra a ad con da di fra in per senza su tra""",
    nl="""de het een mijn jouw uw zijn haar ons onze hun aan achter bij door in met na naar om onder
    op over sinds te tegen tot tussen uit van voor zonder""",
)
"""Articles, possessives and prepositions."""

CONJUNCTIONS = _by_language(
    en="""and but or nor so because although though if unless when where whether while which who
    that""",
    fr="et mais ou donc car parce puisque si quand lorsque que qui dont où",
    de="und aber oder denn sondern weil obwohl wenn dass ob als",
    es="y e pero o porque aunque si cuando donde que",
    pt="e mas ou porque embora se quando onde que",
    it="e ed ma o perché sebbene se quando dove che",
    nl="en maar of want omdat hoewel als toen dat die",
)

MONTHS = _by_language(
    en="january february march april may june july august september october november december"
)["en"]
