"""The codes, signs and names of currencies and coins."""

import re
import unicodedata

# ISO 4217 codes in use or lately so, then the most traded coins. The list tells a currency
# beside a number from a stray word; a currency column may hold any code.
_CODES = frozenset(
    re.findall(
        r"\w+",
        """AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BRL BSD BTN
        BWP BYN BZD CAD CDF CHF CLP CNH CNY COP CRC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD
        FKP GBP GEL GHS GIP GMD GNF GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IQD IRR ISK JMD JOD JPY
        KES KGS KHR KMF KPW KRW KWD KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU
        MUR MVR MWK MXN MYR MZN NAD NGN NIO NOK NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RON RSD
        RUB RWF SAR SBD SCR SDG SEK SGD SHP SLE SOS SRD SSP STN SYP SZL THB TJS TMT TND TOP TRY TTD
        TWD TZS UAH UGX USD UYU UZS VES VND VUV WST XAF XCD XOF XPF YER ZAR ZMW
        ADA AVAX BCH BNB BTC DAI DOGE ETH LTC MATIC POL SOL TRX USDC USDT WBTC WETH XMR XRP""",
    )
)
_SPELLINGS = {
    "USD": "$|US$|US DOLLAR",
    "EUR": "€|EURO|EUROS",
    "GBP": "£|UK POUND",
    "JPY": "¥|￥|円|YEN",
    "CNY": "元|CN¥|RMB|YUAN",
    "INR": "₹|RS|RS.|RUPEE",
    "RUB": "₽|RUBLE",
    "BRL": "R$|BRAZIL REAL",
    "CAD": "C$|CA$|CANADIAN DOLLAR",
    "AUD": "A$|AU$|AUSTRALIAN DOLLAR",
    "MXN": "MX$|MEXICAN PESO",
    "CHF": "FR.|SFR.|SWISS FRANC",
    "ILS": "₪|SHEKEL",
    "SAR": "SAUDI RIYAL",
    "NZD": "NZ$",
    "HKD": "HK$",
    "SGD": "S$",
    "KRW": "₩",
    "TRY": "₺",
    "NGN": "₦",
    "UAH": "₴",
    "PHP": "₱",
    "THB": "฿",
    "VND": "₫",
    "PLN": "ZŁ",
    "CZK": "KČ",
    "HUF": "FT",
    "ZAR": "R",
    "KR": "KR|KR.",
    "BTC": "₿|XBT|BITCOIN",
    "ETH": "Ξ|ETHER",
}
_CODE_OF = {word: code for code, words in _SPELLINGS.items() for word in words.split("|")}
# Signs that several currencies share. A column, header or option that names one of them decides.
SHARED_SIGNS = {
    "$": "USD CAD AUD NZD HKD SGD TWD MXN ARS CLP COP UYU BRL USDC USDT",
    "¥": "JPY CNY CNH",
    "£": "GBP EGP GIP",
    "KR": "SEK NOK DKK ISK",
    "KR.": "SEK NOK DKK ISK",
    "RS": "INR PKR LKR NPR",
    "RS.": "INR PKR LKR NPR",
}
_UNIT_IN_HEADER = re.compile(r"(.+?)(?:\s*[(\[]\s*([^()\[\]]+?)\s*[)\]]|[ _-](?:in )?([^ _()-]+))")


def asset_code(text: str) -> str:
    """The one spelling of a currency, coin or token contract."""
    word = " ".join(text.upper().split())
    return _CODE_OF.get(word, word)


def is_currency(text: str) -> bool:
    return text.upper() in _CODES or text.upper() in _CODE_OF


def asset_in_header(name: str) -> tuple[str, str | None]:
    """Splits a name such as `Amount (EUR)` or `value_usd` into the rest and the currency."""
    found = _UNIT_IN_HEADER.fullmatch(unicodedata.normalize("NFKC", name[:100]).strip())
    if found and is_currency(unit := found[2] or found[3]):
        return found[1], unit.upper()
    return name, None
